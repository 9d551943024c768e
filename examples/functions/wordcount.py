def mapper(offset, text, writer):
    for word in text.split():
        writer.emit(word, 1)


def reducer(word, counts, writer):
    writer.emit(word, sum(counts))
