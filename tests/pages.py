"""Writes the parts of the manual that have a source elsewhere: python -m tests.pages"""

import re
import textwrap

from hdpmanager.options.job import JobOptions
from hdpmanager.options.manager import ManagerOptions
from tests import api_page
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
#: A block below ``<!-- PATH -->``, ``<!-- PATH from "A" -->`` or ``<!-- PATH from "A" to "B" -->``.
EXCERPT = re.compile(
    r'(<!-- (examples/\S+)(?: from "(.*?)")?(?: to "(.*?)")? -->\n```\w+\n)(?s:.*?)(```)'
)
KINDS = {"classes": "classes or plain functions", "functions": "functions with a writer"}


def table(options):
    rows = ["| Argument | Default | Meaning |", "|---|---|---|"]
    for name, option in options.declared.items():
        default = "" if option.default in (None, {}, ()) else f"`{option.default!r}`"
        notes = [option.doc]
        if kinds := [KINDS[kind] for kind in option.only_for or () if kind in KINDS]:
            notes.append("Not for programs." if kinds[1:] else f"Only for {kinds[0]}.")
        if option.needs_driver:
            notes.append("`export` refuses it.")
        rows.append(f"| `{name}` | {default} | {' '.join(notes)} |")
    return "\n".join(rows)


def excerpt(match):
    opening, path, first, last, closing = match.groups()
    source = (ROOT / path).read_text("utf-8-sig")
    start = source.rfind("\n", 0, source.index(first or "")) + 1
    end = source.index("\n", source.index(last, start)) + 1 if last else None
    return opening + textwrap.dedent(source[start:end]) + closing


def text_of(page):
    if page.name == "api.md":
        return api_page.text()
    if page.name == "arguments.md":
        return (
            f"# Arguments\n\n## create_job\n\n{table(JobOptions)}\n\n"
            f"## HadoopManager\n\n{table(ManagerOptions)}\n"
        )
    return EXCERPT.sub(excerpt, page.read_text("utf-8"))


if __name__ == "__main__":
    for each in PAGES:
        each.write_text(text_of(each), "utf-8")
