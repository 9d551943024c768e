"""Every example runs, and gives the right result."""

import gc
import gzip
import json
import os
import shutil
import sys
from collections import Counter
from pathlib import Path

import nbformat
import pandas
import pytest
from nbclient import NotebookClient

from hdpmanager import Command
from tests.support import EXAMPLES, cli, python, run, write_files

TEXT = (EXAMPLES / "data/mill.txt").read_text("utf-8")
JOINED = [
    "ana Ljubljana rice 10",
    "ana Ljubljana tea 4",
    "bo Malmö rice 12",
    "bo Malmö tea 2",
    "chie 京都 tea 3",
    "dev unknown salt 1",
]


def example(name, *arguments):
    return python(EXAMPLES / name, *arguments).stdout.splitlines()


def as_counts(lines):
    return {word: int(count) for word, count in map(str.split, lines)}


def test_word_count():
    assert as_counts(example("word_count.py")) == Counter(TEXT.split())


def test_word_count_of_a_folder_of_real_text():
    folder = Path(os.__file__).parent / "json"
    words = Counter(
        word for path in folder.glob("[!_]*.py") for word in path.read_text("utf-8").split()
    )
    assert as_counts(example("word_count.py", folder)) == words


def test_top_words():
    ranked = sorted(Counter(TEXT.split()).items(), key=lambda item: (-item[1], item[0]))
    assert example("top_words.py") == [f"{word} {count}" for word, count in ranked[:100]]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "log_totals.py",
            [
                "news.example BR 5400",
                "news.example SI 4190",
                "shop.example JP 800",
                "shop.example SI 1260",
                "{'Traffic': {'failed requests': 2}}",
            ],
        ),
        (
            "sales_join.py",
            ["ana Ljubljana 14", "bo Malmö 14", "chie 京都 3", "dev unknown 1", "eli Haifa 0"],
        ),
        ("join_by_mapper.py", JOINED),
        ("csv_totals.py", ["Malmö 16.75", "京都 3.00"]),
        ("tf_idf.py", ["bread.md dough", "mill.md wheel", "tea.md tea"]),
        ("csv_parquet_join.py", ["Malmö SE 4.5", "Malmö SE 12.25", "京都 JP 3.0"]),
        ("xml_format.py", ["1860 The Mill on the Floss", "1869 Letters from My Windmill"]),
        ("map_side_join.py", JOINED),
        (
            "sessions.py",
            [
                "[('ana', 2), ('bo', 2)]",
                "day=2024-05-01 [('ana', '09:00', '09:20'), ('ana', '23:50', '00:05'), "
                "('bo', '09:10', '09:10')]",
                "day=2024-05-02 [('bo', '08:00', '08:00')]",
                "byte 88 this line was cut",
            ],
        ),
        ("chain.py", ["news.example 0.33", "shop.example 0.33"]),
        ("application/run.py", ["kettle 1.10", "ladle 2.0"]),
    ],
)
def test_scripts(name, expected):
    assert example(name) == expected


def test_top_words_as_one_file(tmp_path):
    example("top_words_csv.py", tmp_path / "top.csv")
    ranked = sorted(Counter(TEXT.split()).items(), key=lambda item: (-item[1], item[0]))
    assert list(pandas.read_csv(tmp_path / "top.csv").itertuples(index=False, name=None)) == ranked


def test_pagerank():
    links = [line.split() for line in (EXAMPLES / "data/links.txt").read_text().splitlines()]
    degree = Counter(source for source, _ in links)
    ranks = dict.fromkeys(degree, 1.0)
    for _ in range(200):
        ranks = {
            p: 0.15 + 0.85 * sum(ranks[s] / degree[s] for s, t in links if t == p) for p in ranks
        }
    output = {page: float(rank) for page, rank in map(str.split, example("pagerank.py"))}
    assert output == pytest.approx(ranks, abs=0.01)


only_locally = pytest.mark.parametrize("site", ["local"], indirect=True)


class TestFunctions:
    @pytest.fixture
    def script(self, site):
        def script(name, *flags, text=TEXT):
            module = EXAMPLES / "functions" / name
            summary = cli(
                "script", *site.flags, *flags, module, site.write("in", text), "out"
            ).stderr
            return b"".join(site.parts("out").values()).decode().splitlines(), summary

        return script

    def test_word_count(self, script, site):
        lines, summary = script("wordcount.py")
        assert as_counts(lines) == Counter(TEXT.split())
        assert f"{len(TEXT.splitlines())} records in, {len(lines)} out" in summary
        assert f"Output: {site.base}/out" in summary

    @only_locally
    def test_combiner(self, script):
        lines, summary = script("wordcount_combiner.py", "-c", "combiner")
        assert as_counts(lines) == Counter(TEXT.split())
        assert "wordcount_combiner / combiner calls: " in summary

    @only_locally
    def test_total(self, script):
        assert f"wordcount_total / words: {len(TEXT.split())}\n" in script("wordcount_total.py")[1]

    @only_locally
    def test_lowercase(self, script):
        lines, _ = script("lowercase.py", "--num-reducers", "0", "-t", "")
        assert lines == TEXT.lower().splitlines()

    @only_locally
    def test_grep(self, script):
        pattern = 'it\'s "$(a)" ${user.name} =b'
        flags = ["--num-reducers", "0", "-t", "", "-D", f"grep-expression={pattern}"]
        assert script("grep.py", *flags, text=f"no\n> {pattern}\nit's\n")[0] == [f"> {pattern}"]

    @pytest.mark.thorough
    def test_transpose(self, script):
        lines, _ = script("transpose.py", text=(EXAMPLES / "data/matrix.txt").read_text())
        assert lines == ["0\t1 4 7 10", "1\t2 5 8 11", "2\t3 6 9 12"]


class TestStreamingJoin:
    PROGRAM = EXAMPLES / "streaming/join.py"

    def test_in_a_shell_pipe(self):
        pipe = 'cat "$1"/*.csv | "$0" mapper | LC_ALL=C sort | "$0" reducer'
        output = run("sh", "-c", pipe, self.PROGRAM, EXAMPLES / "data/shop").stdout
        assert output.replace("\t", " ").splitlines() == JOINED

    def test_as_a_command(self, local):
        local.fs.put(EXAMPLES / "data/shop", "shop")
        tasks = {role: Command(["python3", "join.py", role]) for role in ("mapper", "reducer")}
        output = local.output(input_paths="shop", files=[self.PROGRAM], sort_values=True, **tasks)
        assert list(map(" ".join, output)) == JOINED

    @pytest.mark.thorough
    def test_through_stream(self, site):
        site.fs.put(EXAMPLES / "data/shop", "shop")
        shutil.copyfile(self.PROGRAM, "join.py")
        cli(
            "stream", *site.flags, "-file", "join.py", "-mapper", "join.py mapper", "-reducer",
            "join.py reducer", "-input", "shop", "-output", "shop/joined", "--sort-values",
        )  # fmt: skip
        assert [line.replace("\t", " ") for line in site.fs.cat("shop/joined")] == JOINED


def execute(notebook, **options):
    gc.collect()  # s3fs cannot close an earlier test's client while the notebook's loop runs.
    resources = {"metadata": {"path": EXAMPLES}}
    NotebookClient(notebook, timeout=120, resources=resources, **options).execute()
    return notebook.cells[-1].outputs[-1]


# Jupyter's own libraries warn of their own deprecations.
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")
class TestNotebook:
    def test_it_ends_with_a_table(self):
        table = execute(nbformat.read(EXAMPLES / "notebook.ipynb", 4))["data"]
        counts = Counter(word.strip(".,:").lower() for word in TEXT.split())
        assert "<table" in table["text/html"]
        assert table["text/plain"].splitlines()[1].split()[1:] == ["the", str(counts["the"])]

    def test_an_error_shows_only_the_users_frames(self):
        cells = [
            "from hdpmanager import *\nm = HadoopManager()",
            "def mapper(event):\n    print('seen')\n    yield event['nothing']",
            "m.create_job(input_paths='data/events.jsonl', mapper=mapper).run()",
        ]
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
        shown = "\n".join(execute(notebook, allow_errors=True)["traceback"])
        assert len(shown.splitlines()) < 15
        assert "m.create_job(" in shown
        assert "yield event['nothing']" in shown
        assert "promise.py" not in shown
        assert "seen" in "".join(each.get("text", "") for each in notebook.cells[-1].outputs)

    def test_a_traceback_shows_the_cells_lines(self):
        cells = [
            "import collections\nfrom hdpmanager import *\nP = collections.namedtuple('P', 'n')",
            "def mapper(offset, text, writer):\n    writer.emit(1, P(0))",
            "def reducer(key, points, writer):\n    writer.emit(key, 1 / next(points).n)  # here",
            "with HadoopManager(progress=False) as m:\n"
            "  try: m.create_job(input_paths='data', mapper=mapper, reducer=reducer).run()\n"
            "  except TaskError as error: print(error.traceback)",
        ]
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
        text = execute(notebook)["text"]
        assert "next(points).n)  # here" in text
        assert "ZeroDivisionError" in text


def test_word_count_ends_quietly_when_its_reader_does(tmp_path):
    (tmp_path / "in").write_text(" ".join(map(str, range(50_000))))
    done = run(
        "sh", "-c", '"$@" | head -n 1', "sh", sys.executable, EXAMPLES / "word_count.py", tmp_path
    )
    assert (done.stdout, done.stderr) == ("0 1\n", "")


def test_corpus(tmp_path):
    lines = [line for line in TEXT.splitlines() if line]
    (shards := tmp_path / "shards").mkdir()
    for shard in range(6):
        docs = [{"id": f"{shard}-{n}", "text": text} for n, text in enumerate(lines[shard:])]
        data = "".join(f"{json.dumps(doc)}\n" for doc in docs)
        (shards / f"{shard}.jsonl.gz").write_bytes(gzip.compress(data.encode()))
    long_enough = {line for line in lines if len(line.split()) >= 5}
    assert example("corpus.py", shards, tmp_path / "out") == [f"{len(long_enough)} documents"]
    docs = pandas.read_parquet(tmp_path / "out")
    assert set(docs["text"]) == long_enough
    assert docs["id"].str.startswith("0-").all()
    assert [(each**2).sum() for each in docs["vector"]] == pytest.approx([1] * len(docs), 1e-5)


def test_nightly(tmp_path):
    def night(logs, status=0):
        write_files(tmp_path / "logs", logs)
        return python(EXAMPLES / "nightly.py", tmp_path, status=status).stdout.splitlines()

    hit = '{"site": "Shop "}\n'
    assert night({})[1:] == [
        "clean         yes   there is no output yet",
        "count         yes   runs after clean",
        "builtins.sum  yes   runs after count",
    ]
    logs = {f"2-{n:02d}": hit for n in range(20)}
    night({**logs, "2-10": '{"place": "shop"}'}, status=1)
    third = night({"2-10": hit, "3-00": '{"site": "news"}'})
    assert third[1].endswith("have finished 10 of the files")
    assert third[4:] == ["news 1", "shop 20"]
    assert [line.split()[1] for line in night({})[1:3]] == ["no", "no"]
