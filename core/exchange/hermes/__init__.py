"""Reading what Hermes Agent and hermes-dreaming leave on the disk."""
