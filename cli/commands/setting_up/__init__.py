"""The commands that connect clients, serve a library and check it."""
