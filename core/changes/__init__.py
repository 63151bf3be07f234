"""The one write path: operations, permissions, validation and undo."""
