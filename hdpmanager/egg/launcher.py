"""Becomes the egg's __main__.py, which starts every task. Any Python can parse it."""

import sys

if __name__ == "__main__":
    import gc
    import os

    egg = os.path.dirname(os.path.realpath(__file__))
    if sys.version_info < (3, 9):  # noqa: UP036
        os.execl("/bin/sh", "sh", egg + "/hdpmanager/egg/start.sh", "--too-old")

    gc.disable()  # until the imports are done
    sys.path[:] = [egg] + [folder for folder in sys.path if folder != egg]
    if sys.argv[1:]:
        from hdpmanager.worker.hosts.streaming.supervisor import main

        main(*sys.argv[1:])
    else:
        sys.dont_write_bytecode = False  # the egg is ours, and later tasks start sooner
        from hdpmanager.worker.hosts.local.server import serve

        serve()
