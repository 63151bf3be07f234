"""Noticing what is on the disk: skills that come and go, and edits made by hand."""
