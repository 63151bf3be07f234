"""Building each kind of edit into a draft."""
