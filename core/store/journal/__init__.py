"""A change from draft to disk, and the history that it leaves."""
