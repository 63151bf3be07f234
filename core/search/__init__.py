"""Finding the skills for a task, and the skills that are alike."""
