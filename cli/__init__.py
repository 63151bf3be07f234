"""The command line. It holds no rule: a command parses, calls the session, and prints."""
