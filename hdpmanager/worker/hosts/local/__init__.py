"""Tasks on the local engine: a server forks them, and their shuffle is files on the disk."""
