"""The tasks that a model is measured on, and how an episode is judged."""
