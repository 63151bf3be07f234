"""Finding the files that were named, and reading each as a stream of passages."""
