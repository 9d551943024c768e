"""The 100 commonest words. Keys sort by their bytes, so numeric order comes from sort_values."""

import sys
from itertools import islice
from pathlib import Path

from word_count import Subtotal, Total, Words

from hdpmanager import HadoopManager, Mapper, Reducer


class ByCount(Mapper):
    def map(self, record):
        word, count = record
        yield "all", (-count, word)


class Top(Reducer):
    def reduce(self, _, ranked):
        for negative_count, word in islice(ranked, 100):
            yield word, -negative_count


if __name__ == "__main__":
    with HadoopManager() as manager:
        counts = manager.create_job(
            input_paths=sys.argv[1:] or Path(__file__).parent / "data/mill.txt",
            mapper=Words,
            combiner=Subtotal,
            reducer=Total,
            serialization={"input": "raw"},
        )
        top = manager.create_job(input_jobs=[counts], mapper=ByCount, reducer=Top, sort_values=True)
        top.run()
        for word, count in top.cat_output():
            print(word, count)
