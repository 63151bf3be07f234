"""Who is asking, and what they may read, name and be shown."""
