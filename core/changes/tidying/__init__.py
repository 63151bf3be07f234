"""Moving, copying, editing and switching off skills, as a person would otherwise do in a file manager."""
