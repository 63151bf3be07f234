"""The SQL of each feature's tables."""
