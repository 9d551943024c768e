"""docs/api.md, from the docstrings and from the ``#:`` comments above attributes."""

import inspect
import re

import hdpmanager
import hdpmanager.testing

SECTIONS = {
    "The manager": "HadoopManager",
    "Jobs": "HadoopJob JobOutput HadoopCmdPromise JobResult Report Verdict",
    "Tasks": "Mapper BatchMapper Combiner Reducer Writer JobConf Command Serializer",
    "Formats": "Input Csv WholeFile Parquet Orc Delta Avro FileFormat",
    "Files": "HadoopFs File",
    "Errors": "HdpError InvalidJobError RecordError HadoopRunException TaskError JobCancelled "
    "OutputExistsError HadoopFileNotFoundError",
    "Testing": "simulate Simulation",
}
INTRODUCTION = """# API

All of these come from `hdpmanager`, except those for testing, which come from `hdpmanager.testing`.
`HadoopRunException` is also at `manager.HadoopRunException`, and `HadoopFileNotFoundError` at
`fs.HadoopFileNotFoundError`."""
#: Users make these themselves, so their arguments are shown.
CALLED = {"Command", "Input", "Csv", "WholeFile", "Parquet", "Orc", "Delta", "Avro", "simulate"}
ON_THEIR_OWN_PAGE = {"HadoopManager", "create_job"}


def call(name, function):
    if name in ON_THEIR_OWN_PAGE:
        return f"{name}(...)"
    parameters = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}".replace(", /)", ")")


def described(name, public):
    """The docstring as one paragraph, and a list item for each parameter."""
    summary, *parameters = re.split(r"\n\s*:param ", inspect.getdoc(public).replace("``", "`"))
    if name in ON_THEIR_OWN_PAGE:
        summary, parameters = f"{summary} [Arguments](arguments.md) lists what it takes.", []
    items = [re.sub(r"(\w+):", r"- `\1`:", each, count=1) for each in parameters]
    return [" ".join(each.split()) for each in (summary, *items)]


def members(public):
    if hasattr(public, "is_lines"):  # a format's methods are for the engines
        return
    for owner in public.__mro__ if public.__name__ == "Mapper" else [public]:
        if owner.__module__.startswith("hdpmanager."):
            yield from attributes(owner)
            for name, member in vars(owner).items():
                if name[0] != "_" and isinstance(member, property):
                    yield name, described(name, member)
                elif name[0] != "_" and inspect.isfunction(member):
                    yield call(name, member), described(name, member)


def attributes(owner):
    source = inspect.getsource(owner)
    for comment, name in re.findall(r"((?: +#: .*\n)+) +(?:self\.)?(?!self)([a-z]\w*)", source):
        if (owner.__name__, name) != ("Task", "input_path"):
            yield name, [" ".join(comment.replace("#:", "").replace("``", "`").split())]


def entry(name):
    public = getattr(hdpmanager.testing if hasattr(hdpmanager.testing, name) else hdpmanager, name)
    summary, *parameters = described(name, public)
    blocks = [f"### {name}", *[f"`{call(name, public)}`" for _ in CALLED & {name}], summary]
    items = parameters
    for title, (text, *below) in members(public) if isinstance(public, type) else ():
        items += [f"- **`{title}`**: {text}", *(f"  {each}" for each in below)]
    return "\n\n".join(filter(None, [*blocks, "\n".join(items)]))


def text():
    blocks = [INTRODUCTION]
    for title, names in SECTIONS.items():
        blocks += [f"## {title}", *map(entry, names.split())]
    return "\n\n".join(blocks) + "\n"
