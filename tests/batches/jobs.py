"""Tasks that need no library when they are imported, so that they run on a bare Python."""

from hdpmanager import BatchMapper


class Same(BatchMapper):
    batch_format = "arrow"

    def map_batch(self, table):
        return table
