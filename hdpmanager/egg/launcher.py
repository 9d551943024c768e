"""The egg's __main__.py, which starts every task. Any Python can parse this file."""

import sys

if __name__ == "__main__":
    import gc
    import os

    egg = os.path.dirname(os.path.realpath(__file__))
    if sys.version_info < (3, 9):  # noqa: UP036
        os.execl("/bin/sh", "sh", egg + "/hdpmanager/egg/start.sh", "--too-old")

    gc.disable()  # Garbage collection stays off until the imports are done.
    sys.path[:] = [egg] + [folder for folder in sys.path if folder != egg]
    sys.path += filter(None, os.environ.get("HDPMANAGER_LAST_PATH", "").split(os.pathsep))
    if sys.argv[1:2] == ["spark"]:
        from importlib import import_module

        gc.enable()
        import_module("hdpmanager.engines.spark.executor").main(*sys.argv[2:])
    elif sys.argv[1:]:
        from hdpmanager.worker.hosts.streaming.supervisor import main

        main(*sys.argv[1:])
    else:
        # The egg is ours to write in, and bytecode lets later tasks start sooner.
        sys.dont_write_bytecode = False
        from hdpmanager.worker.hosts.local.server import serve

        serve()
