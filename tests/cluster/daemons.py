"""Start and stop HDFS, YARN and the history server."""

from __future__ import annotations

import json
import os
import pwd
import signal
import socket
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPException
from pathlib import Path

from . import namespace, settings
from .distribution import find_java
from .home import archive_client_classes, java_command, standalone_home

CLASSES = {
    "namenode": "org.apache.hadoop.hdfs.server.namenode.NameNode",
    "datanode": "org.apache.hadoop.hdfs.server.datanode.DataNode",
    "resourcemanager": "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager",
    "nodemanager": "org.apache.hadoop.yarn.server.nodemanager.NodeManager",
    "historyserver": "org.apache.hadoop.mapreduce.v2.hs.JobHistoryServer",
}
YARN = ("resourcemanager", "nodemanager", "historyserver")
PATIENCE = 180  # Seconds. Only a broken cluster, or a very busy machine, comes near it.


class Cluster:
    """A one-node Hadoop that keeps its files in `folder`, with the daemons' logs in `logs/`."""

    fs_url = f"hdfs://{settings.NAMENODE}"
    resource_manager = settings.RESOURCE_MANAGER

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).absolute()
        self.home = self.folder / "hadoop"
        self._daemons: dict[str, subprocess.Popen] = {}

    def __enter__(self):
        # The shuffle port listens on every address, and YARN runs anyone's commands.
        if not namespace.inside():
            raise RuntimeError(
                "Hadoop starts only in a private network: use `python -m tests.cluster run -- ...`"
            )
        if _listening(settings.RESOURCE_MANAGER):
            raise RuntimeError("a cluster is already running in this namespace")
        standalone_home(self.home)
        for name in ("hdfs", "datanode"):  # Their web servers insist on these, even empty.
            (self.home / "etc/hadoop/webapps" / name).mkdir(parents=True)
        (self.folder / "logs").mkdir()
        settings.write_site_files(self.home, self.folder)
        try:
            if self._spawn("namenode", "-format", "-nonInteractive").wait(PATIENCE):
                raise self._failure("could not format HDFS", "namenode")
            self._start("namenode", "datanode", "resourcemanager", "nodemanager")
            self._wait_for(_hdfs_ready, "namenode")
            self._make_folders()
            self._start("historyserver")  # Last, or it would make /tmp its own, with mode 770.
            archive_client_classes(self.home)
            self._wait_for_yarn()
        except BaseException:
            self._stop(*self._daemons)
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop(*self._daemons)

    def final_status(self, application_id: str) -> str:
        """SUCCEEDED, FAILED or KILLED, or UNDEFINED while it runs."""
        path = f"/ws/v1/cluster/apps/{application_id}"
        return _rest(settings.RESOURCE_MANAGER_WEB, path)["app"]["finalStatus"]

    @contextmanager
    def namenode_stopped(self) -> Iterator[None]:
        """Within the block, connections to the NameNode are refused."""
        self._stop("namenode")
        try:
            yield
        finally:
            self._start("namenode")
            self._wait_for(_hdfs_ready, "namenode")

    @contextmanager
    def log_aggregation(self) -> Iterator[None]:
        """Within the block, `yarn logs` works. YARN restarts, and forgets earlier applications."""
        try:
            self._restart_yarn(log_aggregation=True)
            yield
        finally:
            self._restart_yarn(log_aggregation=False)

    def _restart_yarn(self, *, log_aggregation: bool) -> None:
        self._stop(*YARN)
        settings.write_site_files(self.home, self.folder, log_aggregation=log_aggregation)
        self._start(*YARN)
        self._wait_for_yarn()

    def _make_folders(self) -> None:
        user = pwd.getpwuid(os.getuid()).pw_name  # Hadoop goes by this, not by $USER.
        modes = {"/tmp": 1777, "/tmp/hadoop-yarn/staging": 1777, f"/user/{user}": 755}
        for path, mode in modes.items():
            for operation in ("MKDIRS", "SETPERMISSION"):
                query = f"op={operation}&permission={mode}&user.name={user}"
                _rest(settings.NAMENODE_WEB, f"/webhdfs/v1{path}?{query}", method="PUT")

    def _start(self, *names: str) -> None:
        for name in names:
            self._spawn(name)

    def _spawn(self, name: str, *arguments: str) -> subprocess.Popen:
        classes = ":".join(settings.class_path(self.home))
        command = [*java_command(self.home), "-Xmx1g", "-cp", classes, CLASSES[name], *arguments]
        # Tasks inherit this. As on a real node, they must not see the client's virtual environment.
        environment = {
            "PATH": "/usr/local/bin:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "JAVA_HOME": str(find_java().home),
        }
        with self._log(name).open("ab") as log:
            self._daemons[name] = subprocess.Popen(
                command,
                cwd=self.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Out of the reach of Ctrl-C.
            )
        return self._daemons[name]

    def _stop(self, *names: str) -> None:
        for name in names:
            daemon = self._daemons.pop(name, None)
            if daemon and daemon.poll() is None:
                _kill_tree(daemon.pid)
                daemon.wait()

    def _wait_for_yarn(self) -> None:
        self._wait_for(_yarn_ready, "nodemanager")
        self._wait_for(_history_ready, "historyserver")

    def _wait_for(self, ready: Callable[[], bool], awaited: str) -> None:
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            for name, daemon in self._daemons.items():
                if daemon.poll() is not None:
                    raise self._failure(f"the {name} exited with status {daemon.returncode}", name)
            # A daemon that is half up gives errors and partial answers.
            with suppress(OSError, HTTPException, LookupError, ValueError):
                if ready():
                    return
            time.sleep(0.2)
        raise self._failure(f"the {awaited} was not ready in {PATIENCE} s", awaited)

    def _log(self, name: str) -> Path:
        return self.folder / "logs" / f"{name}.log"

    def _failure(self, problem: str, name: str) -> RuntimeError:
        # Quote the log, as the folder may be gone by the time anyone looks.
        tail = self._log(name).read_text(errors="replace")[-6000:]
        return RuntimeError(f"{problem}; its log ends:\n{tail}")


def _hdfs_ready() -> bool:
    path = "/jmx?qry=Hadoop:service=NameNode,name=FSNamesystemState"
    state = _rest(settings.NAMENODE_WEB, path)["beans"][0]
    return state["NumLiveDataNodes"] > 0 and state["FSState"] == "Operational"


def _yarn_ready() -> bool:
    metrics = _rest(settings.RESOURCE_MANAGER_WEB, "/ws/v1/cluster/metrics")["clusterMetrics"]
    return metrics["activeNodes"] > 0 and _listening(settings.RESOURCE_MANAGER)


def _history_ready() -> bool:
    return _listening(settings.HISTORY) and bool(_rest(settings.HISTORY_WEB, "/ws/v1/history/info"))


def _listening(address: str) -> bool:
    host, port = address.split(":")
    with socket.socket() as connection:
        return connection.connect_ex((host, int(port))) == 0


def _rest(address: str, path: str, method: str = "GET") -> dict:
    headers = {"Accept": "application/json"}
    request = urllib.request.Request(f"http://{address}{path}", headers=headers, method=method)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))  # Ignore $http_proxy.
    with direct.open(request, timeout=30) as response:
        return json.loads(response.read() or "{}")


def _kill_tree(pid: int) -> None:
    """Kill a process and its descendants. Containers have sessions of their own, so no killpg."""
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGSTOP)  # It must start no more children while they are listed.
        for other in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError):
                if f"\nPPid:\t{pid}\n".encode() in Path("/proc", other, "status").read_bytes():
                    _kill_tree(int(other))
        os.kill(pid, signal.SIGKILL)
