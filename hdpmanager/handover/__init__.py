"""Data to and from other tools: an output as one file or as a DataFrame, and data as an input."""
