"""The kinds of mapper and reducer, and how each is checked and called."""
