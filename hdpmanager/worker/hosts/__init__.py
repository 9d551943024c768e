"""A task's surroundings on each engine, and the life of its process."""
