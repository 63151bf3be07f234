"""Who said what in the transcripts of each client."""
