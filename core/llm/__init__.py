"""The one model client, and its back ends."""
