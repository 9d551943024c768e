"""Sum the bytes in a JSON Lines log for each site and country: a job with tuple keys."""

import sys
from pathlib import Path

from hdpmanager import HadoopManager, Mapper, Reducer


class Traffic(Mapper):
    def map(self, event):
        if event["status"] >= 400:
            self.count("failed requests")
        yield (event["site"], event["geo"]["country"]), event["bytes"]


class Sum(Reducer):
    def reduce(self, key, sizes):
        yield key, sum(sizes)


if __name__ == "__main__":
    with HadoopManager() as manager:
        job = manager.create_job(
            input_paths=sys.argv[1:] or Path(__file__).parent / "data/events.jsonl",
            mapper=Traffic,
            combiner=Sum,
            reducer=Sum,
        )
        result = job.run()
        for (site, country), size in job.cat_output():
            print(site, country, size)
        print(result.counters)
