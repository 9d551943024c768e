#!/usr/bin/env python3
"""Join sales (person,product,amount) with locations (person,place). It needs no library.

cat shop/*.csv | ./join.py mapper | LC_ALL=C sort | ./join.py reducer

hdpmanager stream -file join.py -mapper "join.py mapper" -reducer "join.py reducer" \\
    -input shop -output shop/joined --sort-values
"""

import sys
from itertools import groupby


def mapper(lines):
    for line in filter(str.strip, lines):
        person, *fields = line.split(",")
        # A location gets the lower tag, so it is sorted before the person's sales.
        print(person, 0 if len(fields) == 1 else 1, *fields, sep="\t")


def reducer(lines):
    for person, rows in groupby((line.split("\t") for line in lines), lambda row: row[0]):
        place = "unknown"
        for _, tag, *fields in rows:
            if tag == "0":
                (place,) = fields
            else:
                print(person, place, *fields, sep="\t")


if __name__ == "__main__":
    {"mapper": mapper, "reducer": reducer}[sys.argv[1]](line.rstrip("\n") for line in sys.stdin)
