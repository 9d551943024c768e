"""The jobs whose outputs release 0.2.0 wrote into tests/released/0.2.0.

A record for `resume` holds its inputs' absolute paths. These start in /proc/self/cwd, which is the
same text in whichever folder a test runs.
"""

from operator import itemgetter

from hdpmanager import Avro, Command, Csv, Input, Mapper, Parquet, Reducer, WholeFile
from tests.jobs import JsonArray, add_up, split_words

HERE = "/proc/self/cwd"
MODIFIED = 1_700_000_000
INPUTS = {
    "sales.csv": "city,amount\nMalmö,1\nHaifa,x\nMalmö,2\nHaifa,30\n",
    "words.txt": "b a b\n",
    "rates.json": "[2]",
}


class Amounts(Mapper):
    def setup(self):
        [self.rate] = self.side_input("rates")

    def map(self, row):
        yield row["city"], [self.rate * int(row["amount"]) + self.conf["fee"]]


class Totals(Reducer):
    def reduce(self, city, amounts):
        total = sum(amount for [amount] in amounts)
        self.count("cities")
        if total > 10:
            self.write_to("large", {"city": city})
        yield {"city": city, "total": total}


def make_jobs(manager):
    jobs = {}

    def add(name, **arguments):
        common = {"output_path": f"{HERE}/{name}", "resume": True, "code_version": "1"}
        jobs[name] = manager.create_job(**common, **arguments)

    add(
        "totals",
        input_paths=Input(f"{HERE}/sales.csv", Csv(",")),
        side_inputs={"rates": Input(f"{HERE}/rates.json", JsonArray)},
        mapper=Amounts,
        reducer=Totals,
        conf={"fee": 1},
        max_errors=1,
        sort_keys=True,
        sort_values=itemgetter(0),
        num_reducers=2,
        serialization={"output": "csv"},
    )
    add("parquet", input_jobs=jobs["totals"], serialization={"output": Parquet(["city", "total"])})
    add("avro", input_jobs=jobs["parquet"], serialization={"output": Avro()})
    add(
        "pickle",
        input_jobs=[jobs["avro"], jobs["totals"].output("large")],
        mapper=lambda row: row["city"],
        serialization={"output": "pickle"},
        compression="gzip",
    )
    add("file", input_paths=f"{HERE}/words.txt", serialization={"input": WholeFile()})
    add(
        "functions",
        input_paths=f"{HERE}/w*.txt",
        mapper=split_words,
        reducer=add_up,
        encoding="latin-1",
        properties={"a.b": 1},
        env={"A": "b"},
    )
    add(
        "command",
        input_jobs=jobs["functions"],
        mapper=Command(["cat"]),
        streaming_args=["-lazyOutput"],
    )
    return jobs
