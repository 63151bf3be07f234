"""One file for each screen. Each lists its `ROUTES`."""
