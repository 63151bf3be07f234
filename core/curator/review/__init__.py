"""Looking for merges and fixes, with a model or with the calling agent."""
