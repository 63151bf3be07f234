"""Moving skills in and out: import, export, install and backup."""
