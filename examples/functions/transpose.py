"""hdpmanager script transpose.py MATRIX OUTPUT

A mapper cannot know a row's number, but byte offsets put the rows in the same order.
Each output line is a column's number and its cells.
"""


def mapper(offset, row, writer):
    for column, cell in enumerate(row.split()):
        writer.emit(column, (offset, cell))


def reducer(column, cells, writer):
    writer.emit(column, " ".join(cell for _, cell in sorted(cells)))
