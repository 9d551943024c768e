"""hdpmanager script -c combiner wordcount_combiner.py INPUT OUTPUT"""

from wordcount import mapper, reducer  # noqa: F401


def combiner(word, counts, writer):
    writer.count("combiner calls")
    writer.emit(word, sum(counts))
