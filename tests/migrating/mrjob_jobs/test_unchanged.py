"""Jobs that were written for mrjob. expected.json holds what mrjob 0.7.4 prints for them."""

import gzip
import importlib.util
import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from tests.support import EXAMPLES, cli, python, write_files

HERE = Path(__file__).parent
EXPECTED = HERE / "expected.json"
#: A row of features each. These also run on Hadoop.
EVERYWHERE = [
    "most_used.py texts",
    "settings.py texts/mill.txt --stop stop.txt --longest=3 -D by.flag=1 --cmdenv 'SAID=a b'",
    "protocols.py texts/latin.txt --between Repr --out RawValue",
    "programs.py texts/mill.txt",
    "whole_files.py texts/latin.txt texts/more.txt.gz",
    "new_names.py texts/mill.txt --least 3 --stop stop.txt",
]
OUTPUTS = ["JSON", "JSONValue", "Repr", "ReprValue", "Text", "Bytes", "BytesValue", "PickleValue"]
LOCALLY = [
    *(f"protocols.py texts/latin.txt --between JSON --out {name}" for name in OUTPUTS),
    "protocols.py texts/latin.txt --between Pickle --out Raw",
    "in_one_process.py texts/mill.txt texts/latin.txt",
    "in_one_process.py empty.txt",
    "driver.py texts/mill.txt",
]


@pytest.fixture(autouse=True)
def folder(local, monkeypatch):
    shutil.copytree(HERE / "jobs", ".", dirs_exist_ok=True)
    local.write("texts/mill.txt", (EXAMPLES / "data/mill.txt").read_bytes())
    local.write("texts/latin.txt", "zoë café\r\n".encode("latin-1") + "zoë œuvre\n".encode())
    local.write("texts/more.txt.gz", gzip.compress(b"water water\n"))
    local.write("empty.txt", "")
    monkeypatch.setenv(
        "MRJOB_CONF", local.write("harmless.conf", "runners:\n  emr:\n    region: x")
    )


def lines(done):
    return sorted(done.stdout.splitlines())


def expected(call):
    return json.loads(EXPECTED.read_text("utf-8"))[call]


@pytest.mark.skipif(
    sys.version_info >= (3, 13) or not importlib.util.find_spec("mrjob"), reason="needs mrjob"
)
@pytest.mark.parametrize("call", EVERYWHERE + LOCALLY)
def test_the_expected_lines_are_mrjobs(call):
    # Only its local runner has commands. With more cores, it would run reducer_final many times.
    flags = ["--num-cores", "1", *["-r", "local"] * call.startswith("programs")]
    printed = lines(python(*shlex.split(call), *flags))
    if os.environ.get("HDP_KEEP_PARTS"):
        found = {**json.loads(EXPECTED.read_text("utf-8")), call: printed}
        EXPECTED.write_text(json.dumps(found, indent=1, ensure_ascii=False) + "\n", "utf-8")
    assert printed == expected(call)


@pytest.mark.parametrize("call", EVERYWHERE + LOCALLY)
def test_on_the_local_engine(call):
    if "--out Pickle" in call and sys.version_info >= (3, 14):
        pytest.skip("pickle has another default protocol")
    assert lines(cli("mrjob", *shlex.split(call))) == expected(call)


@pytest.fixture
def on_hadoop(cluster, monkeypatch):
    monkeypatch.setenv("HADOOP_HOME", str(cluster.home))
    return ["-r", "hadoop", "--python-bin", sys.executable, "-D", "mapreduce.framework.name=local"]


@pytest.mark.parametrize("call", EVERYWHERE)
def test_on_hadoop(on_hadoop, call):
    assert lines(cli("mrjob", *shlex.split(call), *on_hadoop)) == expected(call)


def test_the_older_names():
    call = EVERYWHERE[-1]
    assert lines(cli("mrjob", *call.replace("new_", "old_").split())) == expected(call)
    assert "1, or 100%" in cli("mrjob", "old_names.py", "--help").stdout


def test_an_output_folder_standard_input_and_a_pipe():
    assert not cli("mrjob", "most_used.py", "-o", "out", input="water\n").stdout
    done = cli("mrjob", "most_used.py", "-", "-o", "out", "--cat-output", input="wheel\n")
    assert done.stdout == Path("out/part-00000").read_text()
    assert done.stdout.startswith('1\t"wheel"\n')
    assert "seen; here / lines: 1" in done.stderr
    assert cli("mrjob", "most_used.py", "--mapper", input="wheel\n").stdout == '"wheel"\t1\n'


def write_job(body, top=""):
    text = f"from mrjob.job import MRJob\n{top}\nclass Job(MRJob):\n{body}\nJob.run()"
    write_files(".", {"job.py": text})


def test_a_comparator_in_jobconf_is_honoured():
    write_job(
        """
    JOBCONF = {
        "mapred.output.key.comparator.class": f"{PACKAGE}.KeyFieldBasedComparator",
        "mapred.text.key.comparator.options": "-nr",
    }
    def mapper(self, _, line): yield int(line), None
    def reducer(self, number, _):
        import helper, zipped
        yield number, helper.ONE + zipped.ONE""",
        top="PACKAGE = 'org.apache.hadoop.mapred.lib'",
    )
    write_files("far", {"helper.py": "ONE = 1", "lib/zipped.py": "ONE = 1"})
    shutil.make_archive("lib", "zip", "far/lib")
    flags = ["--files", "far/helper.py", "--py-files", "lib.zip"]
    assert cli("mrjob", "job.py", *flags, input="9\n10\n2\n").stdout == "10\t2\n9\t2\n2\t2\n"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("  def mapper(self, _, line): yield 1, 1 / int(line)", ["ZeroDiv", "line 2", "job.py"]),
        ("  def mapper(self, _, line): yield 1, {line}", ["TypeError", "set", "record: '1'"]),
        ("  def reducer(self, key, lines): yield 1 / 0", ["phase: reduce", "key: None"]),
        ("  def combiner(self, key, lines): yield 1 / 0", ["phase: combine", "key: None"]),
        ("  def mapper(self, _, line): self.stdout.write(b'1')", ["self.stdout"]),
        ("  OUTPUT_PROTOCOL = MRJob.INPUT_PROTOCOL\n  def mapper(*_): yield 1, 'a\\rb'", ["a CR"]),
    ],
)
def test_a_failing_task_is_reported_as_ours_are(body, words):
    write_job(body)
    message = cli("mrjob", "job.py", input="1\n0\n", status=1).stderr
    assert [word for word in words if word not in message] == []


MAPPER = "  def mapper(self, _, line): yield 1, 1"


@pytest.mark.parametrize(
    ("body", "flags", "name"),
    [
        (MAPPER, "-r emr", "runner emr"),
        (MAPPER, "--setup x", "--setup"),
        (MAPPER, "-c my.conf", "my.conf sets cmdenv"),
        (MAPPER, "-D mapred.input.format.class=X", "mapred.input.format.class"),
        ("  HADOOP_OUTPUT_FORMAT = 'a.Format'\n" + MAPPER, "", "a.Format"),
        ("  def spark(self, source, target): pass", "", "spark"),
        ("  def steps(self): from mrjob.step import JarStep; return [JarStep('a')]", "", "JarStep"),
        ("  import mrjob.dataproc", "", "mrjob.dataproc"),
    ],
)
def test_what_is_not_done_is_refused_by_name(body, flags, name):
    write_job(body)
    write_files(".", {"my.conf": '{"runners": {"inline": {"owner": "me", "cmdenv": {"A": "b"}}}}'})
    assert name in cli("mrjob", "job.py", "empty.txt", *flags.split(), status=2).stderr


def test_a_job_that_bends_the_rules():
    top = """from mrjob.protocol import JSONProtocol
class Shouting(JSONProtocol):
    def _dumps(self, value): return super()._dumps(value).upper()"""
    body = """
    OUTPUT_PROTOCOL, WORD = Shouting, "default"
    def configure_args(self): super().configure_args(); self.add_passthru_arg("--file")
    def jobconf(self): return {}
    def mapper(self, _, line): yield [line, self.WORD], self.is_task()
    def reducer(self, key, ones): yield [key.pop(), os.environ["a_b"], self.options.file], sum(ones)
"""
    job = f"import os\nfrom mrjob.job import MRJob\n{top}\nclass Job(MRJob):{body}"
    write_files(".", {"job.py": job, "go.py": "from job import Job; Job.WORD = 'set'; Job.run()"})
    printed = cli("mrjob", "go.py", "-D", "a.b=c", "--file", "f", input="x\nx\n").stdout
    assert printed == '["SET", "C", "F"]\t2\n'


def test_the_library_leaves_the_name_mrjob_alone():
    code = "import sys, hdpmanager; hdpmanager.HadoopManager(); print(*sys.modules)"
    assert "mrjob" not in python("-c", code).stdout


READS_A_FILE = """
    import os
    from mrjob.job import MRJob
    BESIDE = os.path.join(os.path.dirname(__file__), "word.txt")
    WORD = {}
    class Job(MRJob):
        def mapper(self, _, line):
            yield WORD or open(BESIDE).read(), 1
    if __name__ == "__main__":
        Job.run()
"""


@pytest.mark.parametrize(
    "word",
    [
        "None",
        "open(BESIDE).read()",
        "open('word.txt').read()",
        "open(os.getcwd() + '/word.txt').read()",
    ],
)
def test_a_file_beside_the_script(word):
    write_files(".", {"job.py": READS_A_FILE.format(word), "word.txt": "found", "in": "x"})
    assert cli("mrjob", "job.py", "in").stdout == '"found"\t1\n'
    with_another_runner = ["mrjob", "job.py", "in", "-r", "local"]
    assert "--files" in cli(*with_another_runner, status=1 if word == "None" else 2).stderr
    assert cli(*with_another_runner, "--files", "word.txt").stdout == '"found"\t1\n'


@pytest.mark.parametrize("path", ["'report'", "os.path.join(os.path.dirname(__file__), 'report')"])
def test_what_a_script_writes_at_import_is_written_once(path):
    code = READS_A_FILE.format(
        f"'a'; out = open({path}, 'w'); print(__name__, file=out, flush=True)"
    )
    write_files(".", {"job.py": code + "    print(2, file=out, flush=True)", "in": "x"})
    cli("mrjob", "job.py", "in")
    assert Path("report").read_text() == "__main__\n2\n"


def test_a_file_that_is_looked_for_at_import():
    word = "''.join(open(each).read() for each in __import__('glob').glob('lists/*/w*'))"
    write_files(".", {"job.py": READS_A_FILE.format(word), "lists/a/words": "found", "in": "x"})
    assert cli("mrjob", "job.py", "in").stdout == '"found"\t1\n'


KEEPS = """
    from mrjob.job import MRJob
    SEEN = []
    class Job(MRJob):
        total, words = 0, {{}}
        def mapper(self, _, line):
            {}
            yield line, 1
        def helper(self):
            return self.total + len(self.words) + len(SEEN)
        def reducer(self, line, ones):
            yield line, self.helper()
        def steps(self):
            return [self.mr(), self.mr(self.mapper, self.reducer), self.mr()]
    Job.run()
"""


@pytest.mark.parametrize(
    ("keeping", "name"),
    [
        ("Job.total += 1", "total"),
        ("self.words[line] = 1", "words"),
        ("SEEN.append(line)", "SEEN"),
        ("self.total += 1; Job.unread = 1", None),
    ],
)
def test_a_reducer_that_reads_what_the_mapper_kept(keeping, name):
    write_files(".", {"job.py": KEEPS.format(keeping), "in": "x"})
    done = cli("mrjob", "job.py", "in")
    assert done.stdout == '"x"\t0\n'
    assert re.findall(r"a mapper changes (\w+)", done.stderr) == ([name] if name else [])
