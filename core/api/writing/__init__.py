"""The parts of a session that change the library, and read or undo its history."""
