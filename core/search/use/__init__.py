"""What comes of agents' queries: suggestions, learning from use, and checking that skills are still found."""
