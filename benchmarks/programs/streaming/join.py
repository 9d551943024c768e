"""The join as a bare Streaming script. Argument: map|reduce"""

import sys


def mapper() -> None:
    write = sys.stdout.write
    for line in sys.stdin:
        fields = line[:-1].split(",")
        if len(fields) == 2:
            write(f"{fields[0]}\t0\t{fields[1]}\n")
        else:
            write(f"{fields[0]}\t1\t{fields[1]}\t{fields[2]}\n")


def reducer() -> None:
    write = sys.stdout.write
    current, place, total = None, "unknown", 0
    for line in sys.stdin:
        fields = line[:-1].split("\t")
        if fields[0] != current:
            if current is not None:
                write(f"{current}\t{place}\t{total}\n")
            current, place, total = fields[0], "unknown", 0
        if fields[1] == "0":
            place = fields[2]
        else:
            total += int(fields[3])
    if current is not None:
        write(f"{current}\t{place}\t{total}\n")


if __name__ == "__main__":
    {"map": mapper, "reduce": reducer}[sys.argv[1]]()
