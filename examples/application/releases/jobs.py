from packaging.version import Version

from hdpmanager import Mapper, Reducer

from .ignore import ignored_projects


class Releases(Mapper):
    def setup(self):
        self.ignored = ignored_projects()

    def map(self, line):
        project, version = line.split()
        if project not in self.ignored:
            yield project, version


class Newest(Reducer):
    def reduce(self, project, versions):
        yield project, max(versions, key=Version)
