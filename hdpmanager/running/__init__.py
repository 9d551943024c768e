"""All around an engine's run: the chain, the inputs, the output folder, progress and errors."""
