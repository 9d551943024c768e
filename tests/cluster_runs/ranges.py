"""A job whose tasks read byte ranges, a side input and a named output, on any kind of cluster."""

import logging

from hdpmanager import Csv
from tests.jobs import Labelled, Total

LARGEST_SPLIT = "mapreduce.input.fileinputformat.split.maxsize"
ROWS = 300_000


def assert_tasks_read_ranges(site, folder, caplog, is_direct=True):
    """If not `is_direct`, one task must get the whole file, through Hadoop's shell."""
    caplog.set_level(logging.INFO, "hdpmanager")
    text = "id,shop\n" + "".join(f"{number},s{number % 2}\n" for number in range(ROWS))
    job = site.job(
        input_paths=site.write(f"{folder}/in é,1.csv", text),
        side_inputs={"labels": site.write(f"{folder}/labels", "shop,label\ns0,even\ns1,odd\n")},
        serialization={"input": Csv(multiline=False)},
        max_errors=1,  # Only a task that opens the file knows the offset of a skipped row.
        mapper=Labelled,
        reducer=Total,
        output_path="out",
        overwrite=True,
        properties={LARGEST_SPLIT: len(text) // 2, "mapreduce.map.maxattempts": 1},
    )
    result = job.run()
    assert list(job.cat_output()) == [("even", ROWS // 2), ("odd", ROWS // 2)]
    assert list(job.cat_output("firsts")) == [0]
    tasks = 2 if is_direct else 1
    assert result.counters == {"Labelled": {"splits": tasks, "cached side inputs": tasks}}
    assert ("by hadoop fs, in whole files" in caplog.text) != is_direct
    assert ("tasks started hadoop fs 0 times" in caplog.text) == is_direct
    assert not result.warnings
    caplog.clear()
