"""Benchmarks: see `python -m benchmarks -h`.

`suites` says what is compared with what. `programs` holds the scripts that are timed, in separate
folders so that a job's egg carries none of the rest.
"""
