"""Reading the library: names, skills, memory, the index and who may read what."""
