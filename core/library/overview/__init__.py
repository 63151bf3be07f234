"""What a conversation is told first: the index, memory, and a project's own instructions."""
