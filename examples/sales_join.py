"""Join two files. With sort_values, each person's place arrives before their sales."""

from pathlib import Path

from hdpmanager import HadoopManager, Mapper, Reducer

PLACE, SALE = 0, 1


class Rows(Mapper):
    def map(self, line):
        if not line.strip():
            return
        person, *fields = line.split(",")
        if self.input_path.endswith("locations.csv"):
            yield person, (PLACE, fields[0])
        else:
            yield person, (SALE, int(fields[1]))


class Join(Reducer):
    def reduce(self, person, rows):
        place, total = "unknown", 0
        for kind, value in rows:
            if kind == PLACE:
                place = value
            else:
                total += value
        yield person, place, total


if __name__ == "__main__":
    with HadoopManager() as manager:
        job = manager.create_job(
            input_paths=Path(__file__).parent / "data/shop",
            mapper=Rows,
            reducer=Join,
            sort_values=True,
            serialization={"input": "raw"},
        )
        job.run()
        for record in job.cat_output():
            print(*record)
