"""A faithful Hadoop Streaming for one machine. Tasks import this package, so it stays empty."""
