"""Text from anywhere: its encoding, the credentials and hazards in it, and small phrases."""
