"""Join sales with a small table that every mapper holds, so that nothing is shuffled."""

from pathlib import Path

from hdpmanager import Csv, HadoopManager, Mapper

SHOP = Path(__file__).parent / "data/shop"


class Located(Mapper):
    def setup(self):
        self.places = self.once(dict, self.side_input("places"))

    def map(self, sale):
        person, product, amount = sale
        yield person, self.places.get(person, "unknown"), product, amount


if __name__ == "__main__":
    with HadoopManager() as manager:
        job = manager.create_job(
            input_paths=SHOP / "sales.csv",
            side_inputs={"places": SHOP / "locations.csv"},
            mapper=Located,
            serialization={"input": Csv(header=False)},
        )
        job.run()
        for row in sorted(job.cat_output()):
            print(*row)
