"""Run a job on hdpmanager. Arguments: MODULE.JOB INPUT OUTPUT [JOB_JSON [MANAGER_JSON]]

A job is a dict of `create_job`'s arguments.
"""

import json
import sys
from importlib import import_module

from hdpmanager import HadoopManager


def main(
    job: str, source: str, output: str, settings: str = "{}", manager: str = '{"workers": 2}'
) -> None:
    module, name = job.split(".")
    arguments = {"num_reducers": 2, **getattr(import_module(module), name), **json.loads(settings)}
    with HadoopManager(**json.loads(manager)) as hadoop:
        hadoop.create_job(input_paths=source, output_path=output, **arguments).run()


if __name__ == "__main__":
    main(*sys.argv[1:])
