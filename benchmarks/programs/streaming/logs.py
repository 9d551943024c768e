"""Bytes by site and country as a bare Streaming script. Argument: map|reduce"""

import json
import sys


def mapper() -> None:
    write = sys.stdout.write
    for line in sys.stdin:
        event = json.loads(line)
        write(f"{event['site']}\t{event['geo']['country']}\t{event['response']['bytes']}\n")


def reducer() -> None:
    write = sys.stdout.write
    current, total = None, 0
    for line in sys.stdin:
        key, _, value = line.rpartition("\t")
        if key != current:
            if current is not None:
                write(f"{current}\t{total}\n")
            current, total = key, 0
        total += int(value)
    if current is not None:
        write(f"{current}\t{total}\n")


if __name__ == "__main__":
    {"map": mapper, "reduce": reducer}[sys.argv[1]]()
