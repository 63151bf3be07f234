"""The commands, one file a group. Each parses, calls the session, and renders what comes back."""
