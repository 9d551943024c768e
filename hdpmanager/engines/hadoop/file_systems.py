"""The file systems of a Hadoop installation: which is the default, and how each is reached."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

from hdpmanager.engines.hadoop.installation import Installation, client_environment
from hdpmanager.engines.streaming.command import as_options
from hdpmanager.errors import HadoopFileNotFoundError, HadoopRunException, InvalidJobError
from hdpmanager.fs.disk import owner_names
from hdpmanager.fs.native_calls import CannotServe
from hdpmanager.fs.paths import LOCAL, Paths
from hdpmanager.fs.routing import RoutingStore
from hdpmanager.fs.shell import ShellStore
from hdpmanager.fs.store import Store
from hdpmanager.fs.without_hadoop import HDFS_NATIVE, Stores
from hdpmanager.globs import split_origin

logger = logging.getLogger("hdpmanager")


class FileSystems:
    def __init__(
        self, hadoop: Installation, default: str | None, properties: Mapping[str, str]
    ) -> None:
        site = hadoop.site_properties()
        self._knows_site = site is not None
        self._site = {**(site or {}), **properties}
        self._native: dict[str, Store] = {}
        self._lock = threading.Lock()
        #: Every Hadoop command must be given these properties, beyond the site files.
        self.properties = {n: v for n, v in properties.items() if n.startswith(("fs.", "dfs."))}
        start = "/"
        if default:
            origin, start = split_origin(default)
            if not origin:
                raise InvalidJobError(
                    f"hadoop_fs_default_name must be a URL like hdfs://host:8020, not {default!r}"
                )
            self.properties["fs.defaultFS"] = self._site["fs.defaultFS"] = origin + "/"
        options = as_options(self.properties)
        self._shell = ShellStore(
            [str(hadoop.hadoop), "fs", *options],
            client_environment(),
            lambda path: self.paths.absolute(path),
        )
        self._origin = split_origin(self._default_url())[0] or LOCAL
        working_folder = os.getcwd if self._origin == LOCAL else lambda: self._home
        self.paths: Paths = Paths(
            self._origin,
            working_folder if start == "/" else lambda: start,
            lambda: self._home,
            check_origin=lambda _: None,
        )
        self.store = RoutingStore(self._store_of, self._origin)

    def has_ranges(self, path: str) -> bool:
        """Tell whether a task can read any part of a file, as it can with no JVM."""
        return self.paths.qualified(path).startswith(LOCAL) or self.store.can_seek(path)

    def for_tasks(self) -> Stores:
        return Stores({}, self._site)

    def _default_url(self) -> str:
        url = self._site.get("fs.defaultFS") or self._site.get("fs.default.name")
        if url:
            return url
        # Ask Hadoop, as a script may have pointed it to site files that we have not read.
        try:
            url = self._shell.call("-df", "/").strip().rpartition("\n")[2].partition(" ")[0]
        except HadoopRunException as error:
            if error.stderr or not self._knows_site:
                raise
        self._knows_site = self._knows_site and not (url or "").startswith("hdfs:")
        return url or LOCAL

    @cached_property
    def _home(self) -> str:
        if self._origin == LOCAL:
            return os.path.expanduser("~")
        # Hadoop goes by the process's owner, and not by $USER.
        user = os.environ.get("HADOOP_USER_NAME") or owner_names(os.getuid(), os.getgid())[0]
        is_secure = self._site.get("hadoop.security.authentication", "simple") != "simple"
        # Hadoop's name for the user may differ from the system's.
        if is_secure or not self._knows_site:
            with suppress(HadoopFileNotFoundError):
                user = self._shell.call("-stat", "%n", ".").strip()
        return f"{self._site.get('dfs.user.home.dir.prefix', '/user')}/{user}"

    def _store_of(self, url: str) -> Store:
        if not (url.startswith("hdfs://") and self._knows_site and HDFS_NATIVE.is_installed):
            return self._shell
        with self._lock:
            if url not in self._native:
                self._native[url] = self._connect(url)
            return self._native[url]

    def _connect(self, url: str) -> Store:
        from hdpmanager.fs.native import NativeStore

        try:
            return NativeStore(url, self._site, self._shell)
        except CannotServe as error:
            logger.info("using hadoop fs, as hdfs-native %s", error)
            return self._shell
