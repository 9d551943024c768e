"""Each suite has `NAMES`, which `--only` may give, and `run(options)`, which prints its tables."""
