"""``python -m tests.nightly KILLS [SEED]`` kills so many runs at random moments.

Half of them have resume="files", and half overwrite="partitions".
"""

import logging
import random
import sys
import tempfile

from hdpmanager import HadoopManager
from tests.nightly.nights import Nights, kill_at_random


def main(kills, seed=0):
    logging.getLogger("hdpmanager").setLevel("ERROR")
    for mode in "files", "partitions":
        with tempfile.TemporaryDirectory() as folder, HadoopManager() as manager:
            seen = kill_at_random(Nights(manager, folder, mode), kills // 2, random.Random(seed))
        print(f"{mode}: nothing lost or doubled. The kills left the output {dict(seen)}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
