"""``hdpmanager fs``: the methods of `HadoopFs` as commands."""

from __future__ import annotations

from typing import Any

from hdpmanager.cli.common import add_command, make_manager
from hdpmanager.cli.flags import add_engine_flags, serializer
from hdpmanager.cli.printing import print_file

# Each action has a summary, the names of its arguments, and example arguments.
_ACTIONS = {
    "ls": ("List files, folders or globs.", ["PATH..."], "-R 'logs/2026-*'"),
    "cat": ("Print files, folders or globs, decompressed.", ["PATH..."], "counts"),
    "put": (
        "Copy a local file or folder to its new name.",
        ["LOCAL", "PATH"],
        "--hadoop books books",
    ),
    "get": (
        "Copy a file or folder to its new local name.",
        ["PATH", "LOCAL"],
        "--hadoop counts counts",
    ),
    "mkdir": ("Make folders and their parents.", ["PATH..."], "data/2026"),
    "mv": ("Rename a file or folder.", ["SOURCE", "TARGET"], "counts counts-old"),
    "rm": ("Remove files, folders or globs, recursively.", ["PATH..."], "counts-old"),
}


def register(commands: Any) -> None:
    parser = add_command(commands, "fs", "Work with files.", "fs cat --hadoop counts | head")
    add_engine_flags(parser, "fs")
    parser.set_defaults(command=run, cures={"serialization": " (--serializer raw)"})
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    for name, (summary, arguments, example) in _ACTIONS.items():
        action = add_command(actions, name, summary, f"fs {name} {example}")
        if len(arguments) == 1:
            action.add_argument("paths", metavar="PATH", nargs="+")
        else:
            action.add_argument("source", metavar=arguments[0])
            action.add_argument("target", metavar=arguments[1])
            action.add_argument("--overwrite", action="store_true", help="replace what is there")
        if name == "cat":
            action.add_argument(
                "--serializer",
                type=serializer,
                metavar="FORMAT",
                help="read it so, and print JSON Lines",
            )
            action.add_argument("--encoding", help="decode it so, and print UTF-8")
        if name == "ls":
            action.add_argument("-R", "-r", "--recursive", action="store_true")
        add_engine_flags(action, "fs")


def run(options: dict[str, Any]) -> None:
    action = options["action"]
    with make_manager(options) as manager:
        method = getattr(manager.fs, action)
        if "source" in options:
            method(options["source"], options["target"], overwrite="overwrite" in options)
        for path in options.get("paths", ()):
            if action == "cat":
                print_file(manager, path, options.get("serializer"), options.get("encoding"))
            elif action == "ls":
                for file in manager.fs.ls(path, "recursive" in options):
                    print(
                        f"{file.permissions} {file.replicas or '-':>2} {file.user} {file.group} "
                        f"{file.size:>12} {file.modified:%Y-%m-%d %H:%M} {file.path}"
                    )
            else:
                method(path)
