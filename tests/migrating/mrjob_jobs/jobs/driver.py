"""A script that runs a job itself."""

import io
import sys

from most_used import MostUsed
from protocols import Protocols

job = MostUsed(args=["--no-conf", "--num-cores", "1", sys.argv[1]])
with job.make_runner() as runner:
    runner.run()
    print(list(job.parse_output(runner.cat_output())), runner.counters())
    if hasattr(runner, "stream_output"):
        older = list(map(job.parse_output_line, runner.stream_output()))
        assert older == list(job.parse_output(runner.cat_output()))

job = Protocols(["--no-conf", "--between", "JSON", "--out", "RawValue"]).sandbox(io.BytesIO(b"a b"))
with job.make_runner() as runner:
    runner.run()
    print(list(job.parse_output(runner.cat_output())))
