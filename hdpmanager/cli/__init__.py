"""The command line: argparse over the public API. Each command has a module."""
