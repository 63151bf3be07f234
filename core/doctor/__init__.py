"""The checks of `doctor`, and what it mends."""
