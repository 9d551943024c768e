"""Sessions that a command or a script starts for itself, each in a process of its own."""

import json
import os
import sys
from collections import Counter
from importlib import import_module
from pathlib import Path

import pytest

from tests.cluster import namespace
from tests.spark_sessions import SETTINGS, environment
from tests.support import EXAMPLES, cli, python, run, write_files

pytestmark = [pytest.mark.spark, pytest.mark.thorough, pytest.mark.timeout(600)]


@pytest.fixture(autouse=True)
def spark_home(tmp_path, monkeypatch):
    pytest.importorskip("pyspark")
    if not namespace.inside():
        pytest.skip("Spark runs in a private network: use `python -m tests.cluster run --`")
    monkeypatch.chdir(tmp_path)
    return Path(import_module("pyspark").__file__).parent


def test_the_command_line():
    words = ["run", "--engine", "spark", "--reducer", "len", "-"]
    variables = {**environment(), "PATH": os.defpath}  # Its python3 has no pyarrow.
    del variables["PYSPARK_PYTHON"]
    assert cli(*words, input="1\t5\n1\t6\n", env=variables).stdout == "1\t2\n"


def test_doctor():
    lines = cli("doctor", "--engine", "spark", env=environment()).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["ok"] * 6
    assert "on local[" in lines[0]


def test_an_mrjob_job():
    job, data = EXAMPLES / "mrjob/best_customer.py", EXAMPLES / "data/shop/sales.csv"
    assert cli("mrjob", job, "-r", "spark", data, env=environment()).stdout == '14\t"bo"\n'


def test_the_example_under_spark_submit_with_a_table_of_hives_catalog(spark_home):
    settings = [f"--conf={name}={value}" for name, value in SETTINGS.items()]
    variables = {**environment(), "PYSPARK_DRIVER_PYTHON": sys.executable}
    del variables["PYSPARK_SUBMIT_ARGS"]
    done = run(spark_home / "bin/spark-submit", *settings, EXAMPLES / "on_spark.py", env=variables)
    assert "[('Haifa', 2), ('Malmö', 1)]" in done.stdout


LOSING = """
    import json, os, signal, time
    from pathlib import Path

    from hdpmanager import HadoopManager, Mapper, Reducer

    def kill_own_executor(mark):
        try:
            os.close(os.open(mark, os.O_CREAT | os.O_EXCL))
        except FileExistsError:
            return
        process = os.getpid()
        while b"CoarseGrainedExecutorBackend" not in Path(f"/proc/{process}/cmdline").read_bytes():
            process = int(Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[1])
        Path(mark).write_text(str(process))
        os.kill(process, signal.SIGKILL)
        time.sleep(100)

    class Words(Mapper):
        def map(self, line):
            self.count("lines")
            if line.startswith("w3999 "):
                kill_own_executor(f"{self.conf}/map")
            if line.startswith("w7 "):
                self.write_to("sevens", line)
            for word in line.split():
                yield word, 1

    class Sum(Reducer):
        def reduce(self, word, counts):
            self.count("words")
            if word == "w2000":
                kill_own_executor(f"{self.conf}/reduce")
            yield word, sum(counts)

    if __name__ == "__main__":
        from pyspark.sql import SparkSession

        session = SparkSession.builder.master("local-cluster[2,1,1024]").getOrCreate()
        with HadoopManager(spark=session, split_mb=0.01) as manager:
            job = manager.create_job(
                input_paths="in", output_path="out", serialization={"input": "raw"},
                mapper=Words, reducer=Sum, num_reducers=2, conf=os.path.abspath("marks"),
            )
            counters = job.run().counters
            print(json.dumps([dict(job.cat_output()), list(job.cat_output("sevens")), counters]))
        session.stop()
"""


def test_an_executor_is_killed_in_each_phase(spark_home, tmp_path):
    text = "".join(f"w{number} w{number % 7}\n" for number in range(4000))
    write_files(".", {"losing.py": LOSING, "in": text, "marks/none": ""})
    # The workers would otherwise keep their files inside the installed package.
    home = tmp_path / "home"
    home.mkdir()
    for name in "jars", "bin", "python":
        (home / name).symlink_to(spark_home / name)
    (home / "RELEASE").touch()
    variables = {**environment(), "SPARK_HOME": str(home), "SPARK_SCALA_VERSION": "2.13"}
    counts, sevens, counters = json.loads(python("losing.py", env=variables).stdout)
    assert counts == Counter(text.split())
    assert sevens == ["w7 w0"]
    assert counters == {"Words": {"lines": 4000}, "Sum": {"words": 4000}}
    assert Path("marks/map").read_text() != Path("marks/reduce").read_text()
    assert not [name for name in os.listdir() if name.startswith(".hdpmanager")]


def test_files_in_an_object_store(s3_server):
    bucket, options = f"s3://{s3_server.new_bucket()}", s3_server.options
    variables = {
        **environment(),
        "AWS_ACCESS_KEY_ID": options["key"],
        "AWS_SECRET_ACCESS_KEY": options["secret"],
        "AWS_ENDPOINT_URL": options["endpoint_url"],
    }
    write_files(".", {"in": "1\t5\n1\t6\n"})
    cli("fs", "put", "in", f"{bucket}/in", env=variables)
    words = ["--engine", "spark", "--reducer", "sum", f"{bucket}/in", "-o", f"{bucket}/out"]
    cli("run", *words, env=variables)
    assert cli("fs", "cat", f"{bucket}/out", env=variables).stdout == "1\t11\n"
    assert len(cli("fs", "ls", bucket, env=variables).stdout.splitlines()) == 2
