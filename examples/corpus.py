"""Prepare a corpus: drop short and repeated documents, and give each of the others a vector.

Usage: python corpus.py SHARDS OUTPUT [MODEL]

SHARDS holds JSON Lines, gzipped or not, with an "id" and a "text" in each. MODEL is a name for
sentence-transformers, such as all-MiniLM-L6-v2. Without one, the vectors come from hashed words.
"""

import hashlib
import sys
import zlib

import numpy

from hdpmanager import BatchMapper, HadoopManager

FEWEST_WORDS = 5


def by_content(doc):
    words = doc["text"].split()
    if len(words) >= FEWEST_WORDS:
        yield hashlib.sha256(" ".join(words).encode()).hexdigest(), doc


def first_copy(digest, docs):
    yield min(docs, key=lambda doc: doc["id"])


class HashedWords:
    """A model that needs no download: each word adds 1 at one of 64 places."""

    def encode(self, texts):
        vectors = numpy.zeros((len(texts), 64), "float32")
        for vector, text in zip(vectors, texts):
            numpy.add.at(vector, [zlib.crc32(word.encode()) % 64 for word in text.split()], 1)
        return vectors / numpy.linalg.norm(vectors, axis=1, keepdims=True)


def load_model(name):
    print("loading the model")
    if name is None:
        return HashedWords()
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(name)


class Embed(BatchMapper):
    batch_size = 256

    def setup(self):
        self.model = self.once(load_model, self.conf["model"])

    def map_batch(self, docs):
        vectors = self.model.encode([doc["text"] for doc in docs])
        for doc, vector in zip(docs, vectors):
            yield {"id": doc["id"], "text": doc["text"], "vector": vector}


def corpus(manager, shards, output, model=None, reducers=8, part_mb=256):
    distinct = manager.create_job(
        input_paths=shards, mapper=by_content, reducer=first_copy, num_reducers=reducers
    )
    return manager.create_job(
        input_jobs=distinct,
        mapper=Embed,
        conf={"model": model},
        serialization={"output": "parquet"},
        part_mb=part_mb,
        output_path=output,
    )


if __name__ == "__main__":
    with HadoopManager() as manager:
        result = corpus(manager, *sys.argv[1:]).run()
        print(result.stats["output_records"], "documents")
