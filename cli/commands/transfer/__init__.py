"""The commands that move skills in and out."""
