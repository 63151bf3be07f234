"""One library on several machines. git stores, carries and authenticates; we only merge."""
