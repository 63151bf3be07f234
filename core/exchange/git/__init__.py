"""Skills that are installed from a git repository, and follow it."""
