"""Cut a web log into sessions, with a folder for each day. Lines that do not parse are kept."""

from datetime import datetime, timedelta
from operator import itemgetter
from pathlib import Path

from hdpmanager import HadoopManager, Mapper, Reducer

PAUSE = timedelta(minutes=30)


class Hits(Mapper):
    def map(self, line):
        time, user, page = line.split()
        yield user, {"time": datetime.fromisoformat(time), "page": page}


class Sessions(Reducer):
    def reduce(self, user, hits):
        start = end = next(hits)["time"]
        count = 1
        for hit in hits:
            if hit["time"] - end > PAUSE:
                self.write_session(user, start, end)
                start, count = hit["time"], count + 1
            end = hit["time"]
        self.write_session(user, start, end)
        yield user, count

    def write_session(self, user, start, end):
        self.write_to(f"day={start.date()}", (user, f"{start:%H:%M}", f"{end:%H:%M}"))


if __name__ == "__main__":
    with HadoopManager() as manager:
        job = manager.create_job(
            input_paths=Path(__file__).parent / "data/access.log",
            mapper=Hits,
            reducer=Sessions,
            serialization={"input": "raw"},
            sort_values=itemgetter("time"),
            max_errors=10,
        )
        job.run()
        print(sorted(job.cat_output()))
        for day in "day=2024-05-01", "day=2024-05-02":
            print(day, sorted(job.cat_output(day)))
        for reject in job.cat_skipped():
            print("byte", reject["offset"], reject["record"])
