"""What every tool shares on the way in: its definition, its schema, and fitting arguments to it."""
