"""A person's own agent program as the model, one module for each."""
