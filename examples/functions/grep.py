"""hdpmanager script --num-reducers 0 -t '' -D grep-expression=TEXT grep.py INPUT OUTPUT"""


def mapper(offset, text, writer, conf):
    if conf["grep-expression"] in text:
        writer.emit("", text)
