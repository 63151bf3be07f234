"""The moments of transcripts that are worth learning from, found with no model and kept until they are dealt with."""
