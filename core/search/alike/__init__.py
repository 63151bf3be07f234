"""Whether two skills, or two memory entries, say the same."""
