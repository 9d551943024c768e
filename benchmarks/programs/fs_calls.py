"""Time `exists` and `ls`. Arguments: native|shell HADOOP_HOME FOLDER"""

import json
import sys
import time

CALLS = 5


def main(client: str, home: str, folder: str) -> None:
    if client == "shell":
        sys.modules["hdfs_native"] = None  # As if the extra were not installed.
    from hdpmanager import HadoopManager

    with HadoopManager(home) as manager:
        calls = {
            "exists": lambda: manager.fs.exists(folder),
            "ls": lambda: sorted(file.path for file in manager.fs.ls(folder)),
        }
        for _ in range(CALLS):
            for name, call in calls.items():
                start = time.perf_counter()
                answer = call()
                print(json.dumps([name, answer, time.perf_counter() - start]))


if __name__ == "__main__":
    main(*sys.argv[1:])
