"""The parts of a session that find lessons, stage them as dreams and decide on them."""
