"""What only jobs that were written for other tools need. Tasks load it by name."""
