"""hdpmanager script --num-reducers 0 -t '' lowercase.py INPUT OUTPUT"""


def mapper(offset, text, writer):
    writer.emit("", text.lower())
