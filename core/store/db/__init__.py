"""The SQLite file: connections, migrations and whole copies."""
