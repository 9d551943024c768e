"""A join with a mapper for each input, so that no mapper has to guess what a line is."""

from pathlib import Path

from hdpmanager import HadoopManager, Mapper, Reducer


class Locations(Mapper):
    def map(self, line):
        person, place = line.split(",")
        yield person, (0, place)


class Sales(Mapper):
    def map(self, line):
        person, product, amount = line.split(",")
        yield person, (1, product, int(amount))


class SalesWithPlace(Reducer):
    def reduce(self, person, rows):
        place = "unknown"
        for kind, *fields in rows:
            if kind == 0:
                (place,) = fields
            else:
                yield person, place, *fields


if __name__ == "__main__":
    shop = Path(__file__).parent / "data/shop"
    with HadoopManager() as manager:
        job = manager.create_job(
            mapper={shop / "locations.csv": Locations, shop / "sales.csv": Sales},
            reducer=SalesWithPlace,
            sort_values=True,
            serialization={"input": "raw"},
        )
        job.run()
        for record in job.cat_output():
            print(*record)
