"""Killing a run at each of its changes to a table."""

import itertools
import json
import os
import secrets
import subprocess
import sys
from pathlib import Path

from hdpmanager import HadoopRunException, Input
from tests.tables.rows import as_lines, in_order


def base_on(request, store):
    """Return a new folder on that store, and the options with which the local engine reaches it."""
    if store == "s3":
        server = request.getfixturevalue("s3_server")
        return f"s3://{server.new_bucket()}/work", server.options
    if store == "hdfs":
        return f"{request.getfixturevalue('cluster').fs_url}/tests/{secrets.token_hex(4)}", None
    return os.getcwd(), None


def assert_any_kill_is_safe(manager, original, base, new_rows, options=None):
    """`original` is a local table with the days 1, 2 and 3. `new_rows` are of the days 2 and 3."""
    fs, table = manager.fs, f"{base}/table"
    Path("new.json").write_text(as_lines(new_rows))
    Path("none.json").write_text("")

    def read(path):
        source = Input(path, "parquet", partitions={"day": int})
        try:
            return in_order(manager.create_job(input_paths=source).preview().output)
        except HadoopRunException as error:
            assert 'run any job with overwrite="partitions"' in str(error)
            return "unfinished"

    fs.put(original, table, overwrite=True)
    old = read(table)
    new = in_order([row for row in old if row["day"] == 1] + new_rows)
    states = []
    for number in itertools.count():
        fs.put(original, table, overwrite=True)
        arguments = [Path(__file__).with_name("night.py"), "new.json", table, number]
        done = subprocess.run(
            [sys.executable, *map(str, arguments), json.dumps(options)], check=False
        )
        assert done.returncode in (0, -9)
        states.append(state := read(table))
        assert state in (old, "unfinished", new)
        for day in 1, 3:
            rows = [row for row in (old if state == old else new) if row["day"] == day]
            assert read(f"{table}/day={day}") == (
                state if (state, day) == ("unfinished", 3) else rows
            )

        manager.create_job(
            input_paths="none.json",
            output_path=table,
            serialization={"output": "parquet"},
            partition_by="day",
            overwrite="partitions",
        ).run()
        assert read(table) == (old if state == old else new)
        assert [file.path for file in fs.ls(base) if "/.hdpmanager" in file.path] == []
        if not done.returncode:
            break
    assert [state for state, _ in itertools.groupby(states)] == [old, "unfinished", new]
