"""Projects: which one a folder belongs to, and the list of those that have skills or memory of their own."""
