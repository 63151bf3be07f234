"""Finding lessons in notes and transcripts, to be staged as dreams."""
