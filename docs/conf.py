import re

import hdpmanager

project = html_title = "hdpmanager"
release = hdpmanager.__version__
extensions = ["myst_parser"]
myst_heading_anchors = 3
html_theme = "furo"
html_show_copyright = False


def add_contents(app, name, source):
    """The sidebar comes from the index's own lists, so that the page stays plain Markdown."""
    if name == "index":
        for title, links in re.findall(r"## (.+)\n\n((?:- .*\n)+)", source[0]):
            pages = "\n".join(re.findall(r"\]\(([\w-]+)\.md\)", links))
            source[0] += f"\n```{{toctree}}\n:caption: {title}\n:hidden:\n\n{pages}\n```\n"


def setup(app):
    app.connect("source-read", add_contents)
