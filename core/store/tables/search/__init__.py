"""The tables of search: its index, and the queries that it remembers."""
