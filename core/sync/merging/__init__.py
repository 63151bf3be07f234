"""Joining this machine's version and the remote's, given the last that they shared. Nothing here reads the home."""
