"""mapper_raw."""

import os

from mrjob.job import MRJob


class WholeFiles(MRJob):
    def mapper_raw(self, path, uri):
        with open(path, "rb") as file:
            yield os.path.basename(uri), [path.endswith(".gz"), list(file.read(2))]


if __name__ == "__main__":
    WholeFiles.run()
