"""The parts of a session that reach other clients, machines, repositories and people."""
