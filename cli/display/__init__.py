"""How the values that several commands share look, as lines of text and as JSON."""
