"""What we know of each agent client, and connecting it to this server."""
