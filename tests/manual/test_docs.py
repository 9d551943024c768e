"""The code in the README and the manual runs, and the manual is complete."""

import os
import re
import shutil
import sys

import pytest
from packaging.version import Version

import hdpmanager
import hdpmanager.testing
from tests import api_page
from tests.pages import EXCERPT, PAGES, text_of
from tests.support import EXAMPLES, ROOT, python, run

#: A block of code, and what it prints if the next block says so.
BLOCK = re.compile(
    r"```(python|sh)\n([^\0]*?)```(?:(?:(?!```)[^\0])*```text output\n([^\0]*?)```)?"
)
# The README's two shell commands install things. The packaging tests and .ci/run run those.
BLOCKS = [
    pytest.param(*block, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, block in enumerate(BLOCK.findall(EXCERPT.sub("", page.read_text("utf-8"))))
    if "pip install" not in block[1]
]
#: The example that each excerpt is from, and the output that follows it.
EXCERPTS_WITH_OUTPUT = [
    pytest.param(match[2], output[1], id=f"{page.stem}-{match[2]}")
    for page in PAGES
    for match in EXCERPT.finditer(page.read_text("utf-8"))
    if (
        output := re.match(r"[^`]*```text output\n(.*?)```", match.string[match.end() :], re.DOTALL)
    )
]


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    (tmp_path / "books").mkdir()
    shutil.copy(EXAMPLES / "data/mill.txt", tmp_path / "books")
    return tmp_path


def assert_prints(done, expected):
    """A ``~`` on the page stands for a time, or for what else may vary."""
    pattern = r" *[^ \n]+".join(re.escape(each.rstrip(" ")) for each in expected.split("~"))
    assert re.fullmatch(pattern, done.stdout), done.stdout


@pytest.mark.parametrize(("language", "code", "output"), BLOCKS)
def test_a_block_of_code(language, code, output, folder):
    (folder / "job.py").write_text(code, "utf-8")
    if language == "python":
        done = python("job.py", cwd=folder)
    else:
        path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
        done = run(
            "bash", "-eo", "pipefail", "job.py", cwd=folder, env={**os.environ, "PATH": path}
        )
    assert_prints(done, output)


def test_no_recipe_needs_a_file_of_the_clone():
    assert not re.search("examples/data|books", (ROOT / "docs/recipes.md").read_text("utf-8"))


@pytest.mark.parametrize(("path", "output"), EXCERPTS_WITH_OUTPUT)
def test_what_an_example_prints(path, output, folder):
    assert_prints(python(path, cwd=folder), output)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_is_whole_as_plain_markdown(page):
    text = page.read_text("utf-8")
    assert text == text_of(page), "run: python -m tests.pages"
    assert "```{" not in text
    for target in re.findall(r"\]\(([\w./-]+)[#)]", text):
        assert (page.parent / target).exists(), target
    for target, anchor in re.findall(r"\]\(([\w./-]*)#([\w-]+)\)", text):
        headings = re.findall(
            r"(?m)^#+ (.*)", (page.parent / (target or page.name)).read_text("utf-8")
        )
        assert anchor in [
            re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
        ]


def test_every_public_name_and_page_has_its_place():
    names = " ".join(api_page.SECTIONS.values()).split()
    assert sorted(names) == sorted(hdpmanager.__all__ + hdpmanager.testing.__all__)
    index = (ROOT / "docs/index.md").read_text("utf-8")
    for page in PAGES[1:]:
        assert page.name == "index.md" or f"({page.name})" in index


def test_ci_runs_the_readmes_commands_in_order():
    commands = re.findall(r"```sh\n(.*?)```", PAGES[0].read_text("utf-8"), re.DOTALL)
    assert len(commands) == 2
    assert (ROOT / ".ci/run").read_text().endswith("".join(commands))


def test_the_lowest_versions_are_those_that_are_declared():
    declared = re.findall(r"([\w.-]+)>=([\d.]+)", (ROOT / "setup.py").read_text())
    pinned = dict(re.findall(r"([\w.-]+)==([\d.]*\d)", (ROOT / "tox.ini").read_text()))
    untested = {"adlfs", "gcsfs", "ipywidgets"}
    for name, version in declared:
        assert name in untested or Version(pinned[name]) == Version(version)
