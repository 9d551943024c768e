"""hdpmanager script wordcount_total.py INPUT OUTPUT"""

from wordcount import reducer  # noqa: F401


def mapper(offset, text, writer):
    words = text.split()
    writer.count("words", len(words))
    for word in words:
        writer.emit(word, 1)
