"""The one reader of skills from a folder, an archive or a repository."""
