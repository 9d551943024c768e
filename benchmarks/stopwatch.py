"""Run a command, and write its seconds, peak bytes and exit status to a file.

Arguments: RESULT_FILE OPEN_FILES COMMAND...   (0 leaves the limit on open files alone)

This is a small process of its own because a child's recorded peak starts at its parent's.
"""

import ctypes
import os
import resource
import signal
import sys
import time
from contextlib import suppress

PR_SET_CHILD_SUBREAPER = 36


def main(result_file: str, open_files: int, command: list[str]) -> None:
    if open_files:  # The hard limit too, so that the command cannot raise it.
        resource.setrlimit(resource.RLIMIT_NOFILE, (open_files, open_files))
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    start = time.perf_counter()
    child = os.posix_spawnp(command[0], command, os.environ, setsigdef=[signal.SIGPIPE])
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    seconds = time.perf_counter() - start
    # An orphan, such as Spark's JVM, counts for memory, and must not run into the next measurement.
    with suppress(ChildProcessError):
        while True:
            os.wait()
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit
    with open(result_file, "w") as result:
        print(seconds, peak, status, file=result)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), sys.argv[3:])
