"""Marking unused skills stale, and archiving those unused for long."""
