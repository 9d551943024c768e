"""A nightly pipeline: clean each new log, count its hits, and add up the counts of all logs.

Usage: python nightly.py FOLDER

FOLDER/logs gets files of JSON Lines, with a "site" in each line. Run this as often as you like.
Each run reads only the logs that are new, have changed, or were not finished last time.
"""

import sys
from collections import Counter

from hdpmanager import HadoopManager, Mapper


def clean(event):
    return {"site": event["site"].strip().lower()}


class HitsInFile(Mapper):
    def setup(self):
        self.hits: Counter = Counter()

    def map(self, event):
        self.hits[event["site"]] += 1

    def teardown(self):
        yield from self.hits.items()


def pipeline(manager, folder):
    cleaned = manager.create_job(
        name="clean",
        input_paths=f"{folder}/logs",
        mapper=clean,
        output_path=f"{folder}/cleaned",
        resume="files",
        allow_empty_input=True,
    )
    counted = manager.create_job(
        name="count",
        input_jobs=cleaned,
        mapper=HitsInFile,
        output_path=f"{folder}/counts",
        resume="files",
    )
    totals = f"{folder}/totals"
    return manager.create_job(input_jobs=counted, reducer=sum, output_path=totals, resume=True)


if __name__ == "__main__":
    with HadoopManager() as manager:
        totals = pipeline(manager, sys.argv[1])
        print(totals.explain())
        totals.run()
        for site, hits in totals.cat_output():
            print(site, hits)
