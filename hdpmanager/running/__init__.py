"""The steps around an engine's work: the chain, inputs, the output folder, progress and errors."""
