"""Editing another program's JSON, TOML or YAML, and keeping its other bytes."""
