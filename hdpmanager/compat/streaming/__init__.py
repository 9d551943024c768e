"""Programs as tasks, with a copy of what Streaming does to their lines."""
