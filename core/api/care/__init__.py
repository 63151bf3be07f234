"""The parts of a session that look after a library and report on it."""
