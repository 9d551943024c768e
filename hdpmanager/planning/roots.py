"""Which folders of the user's code go into the egg."""

from __future__ import annotations

from collections.abc import Mapping
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any

from hdpmanager.egg.contents import EggContents, Root, find_module, is_installed
from hdpmanager.errors import InvalidJobError


class Roots:
    """Collects the folders for the egg. The first is the job's root, which `job_env` describes."""

    def __init__(self, root_package: str | None) -> None:
        self.package = root_package
        self.contents = EggContents()
        if root_package is not None:
            folder = find_module(root_package) if _is_dotted_name(root_package) else None
            if not folder or not folder.is_dir():
                raise InvalidJobError(
                    f"root_package {root_package!r} is not a package in the working directory "
                    "or on sys.path"
                )
            self._add(Root(str(folder), root_package))
            for depth in range(1, root_package.count(".") + 1):
                above = folder.parents[depth - 1] / "__init__.py"
                if above.is_file():
                    target = "/".join([*root_package.split(".")[:-depth], above.name])
                    self.add_file(target, above)

    def _add(self, root: Root) -> Root:
        for known in self.contents.roots:
            if (known.folder, known.package) == (root.folder, root.package):
                return known
        self.contents.roots.append(root)
        return root

    def add_file(self, target: str, source: Path) -> None:
        known = self.contents.files.setdefault(target, str(source))
        if not source.samefile(known):
            raise InvalidJobError(f"{known} and {source} would both be {target} in the job's egg")

    def add_folder(self, folder: Path) -> None:
        if self.package is None and not is_installed(folder):
            self._add(Root(str(folder)))

    def add_module(self, names: list[str], top: Path) -> None:
        """Ship the code behind a dotted path, whose first name is the file or folder `top`."""
        if not is_installed(top):
            self.include_packages(self._add(Root(str(top.parent))), names)
        elif top.is_dir():
            compiled = {"": [f"*{suffix}" for suffix in EXTENSION_SUFFIXES]}
            self.include_packages(
                self._add(Root(str(top), top.name, package_data=compiled)), names[1:]
            )
        else:
            self.add_file(top.name, top)

    def holds(self, path: Path) -> bool:
        return self.package is not None and path.is_relative_to(self.contents.roots[0].folder)

    def include_packages(self, root: Root, names: list[str]) -> None:
        for length in range(1, len(names) + 1):
            package = ".".join(names[:length])
            if Path(root.folder, *names[:length]).is_dir() and package not in root.task_packages:
                root.task_packages.append(package)

    def apply(self, job_env: Mapping[str, Any]) -> None:
        self.contents.requires += job_env.get("requires", ())
        if not job_env.keys() - {"requires"}:
            return
        root = self.contents.roots[0] if self.contents.roots else self._add(Root(str(Path.cwd())))
        if "packages" in job_env:
            named = (_within(root, name, "package", "") for name in job_env["packages"])
            root.packages = list(filter(None, named))
        if "modules" in job_env:
            root.modules = [_within(root, name, "module", ".py") for name in job_env["modules"]]
        for name, patterns in job_env.get("package_data", {}).items():
            package = _within(root, name, "package", "") or "." if name else ""
            root.package_data.setdefault(package, []).extend(patterns)


def _is_dotted_name(text: str) -> bool:
    return all(name.isidentifier() for name in text.split("."))


def _within(root: Root, name: str, what: str, suffix: str) -> str:
    """Return `name` relative to the root. The user may have put the root package before it."""
    short = f"{name}.".removeprefix(f"{root.package}.").removesuffix(".")
    for candidate in name, short:
        path = Path(root.folder, candidate.replace(".", "/") + suffix)
        if path.is_file() if suffix else path.is_dir():
            return candidate
    raise InvalidJobError(f"job_env names the {what} {name!r}, which is not in {root.folder}")
