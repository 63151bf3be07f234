"""The hooks through which a client asks for a suggestion on every prompt."""
