"""``resume="files"``: an output that is kept, and brought up to date, one input file at a time."""
