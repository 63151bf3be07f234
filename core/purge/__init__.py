"""Erasing a skill from every part of the home, for good."""
