import hdpmanager

project = "hdpmanager"
release = hdpmanager.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc"]
myst_heading_anchors = 2
html_theme = "furo"
html_show_copyright = False
default_role = "code"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
python_maximum_signature_line_length = 110
