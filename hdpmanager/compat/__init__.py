"""Support for jobs that were written for other tools. A task imports each module by name."""
