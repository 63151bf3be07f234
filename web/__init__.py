"""The page: a front end for people, rendered on the server."""
