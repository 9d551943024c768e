"""Protocols by name, and a combiner that changes its key and runs once for every key."""

from mrjob import protocol
from mrjob.job import MRJob


class Protocols(MRJob):
    INPUT_PROTOCOL = protocol.TextValueProtocol

    def configure_args(self):
        super().configure_args()
        self.add_passthru_arg("--between")
        self.add_passthru_arg("--out")

    def internal_protocol(self):
        return getattr(protocol, f"{self.options.between}Protocol")()

    def output_protocol(self):
        return getattr(protocol, f"{self.options.out}Protocol")()

    def mapper(self, _, line):
        for word in line.split():
            yield word, 1

    def combiner(self, word, ones):
        yield "words", (word, sum(ones))

    def reducer(self, key, pairs):
        pairs = list(pairs)
        text = f"{type(pairs[0]).__name__} {max(pairs)[0]} {sum(count for _, count in pairs)}\t."
        yield (key.encode(), text.encode()) if "Bytes" in self.options.out else (key, text)


if __name__ == "__main__":
    Protocols.run()
