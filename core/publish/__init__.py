"""Skills as MCP resources and prompts: their addresses, their bytes as hosts get them, and their manifests."""
