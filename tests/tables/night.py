"""A driver that replaces two days of a table, and is killed before a chosen change to a file.

python night.py INPUT TABLE NUMBER STORAGE_OPTIONS
"""

import itertools
import json
import os
import signal
import sys

from hdpmanager import HadoopManager

if __name__ == "__main__":
    source, table, number, options = sys.argv[1:]
    changes = itertools.count()

    def about_to_change(*paths):
        is_in_table = any("/table/" in str(path) for path in paths)
        if is_in_table and next(changes) == int(number):
            os.kill(os.getpid(), signal.SIGKILL)

    def watch(owner, name):
        original = getattr(owner, name)

        def change(self, *arguments, **more):
            about_to_change(*arguments)
            return original(self, *arguments, **more)

        setattr(owner, name, change)

    if table.startswith("s3:"):
        from s3fs import S3FileSystem

        for name in "_put_file", "_cp_file", "_rm_file":
            original = getattr(S3FileSystem, name)

            async def change(self, *arguments, original=original, **more):
                about_to_change(*arguments)
                return await original(self, *arguments, **more)

            setattr(S3FileSystem, name, change)
    elif table.startswith("hdfs:"):
        from hdfs_native import Client

        for name in "create", "rename", "delete", "mkdirs":
            watch(Client, name)
    else:
        events = ("os.rename", "os.remove", "os.mkdir", "os.chmod")
        sys.addaudithook(lambda event, arguments: event in events and about_to_change(*arguments))

    with HadoopManager(storage_options=json.loads(options)) as manager:
        manager.create_job(
            input_paths=source,
            output_path=table,
            serialization={"output": "parquet"},
            partition_by="day",
            overwrite="partitions",
        ).run()
