"""Start and stop HDFS, YARN and the history server."""

from __future__ import annotations

import json
import os
import pwd
import re
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from . import kerberos, namespace, nodes, settings, variants
from .distribution import find_java, java_tool
from .home import archive_client_classes, daemon_command, standalone_home
from .processes import Processes, call, listening, request

CLASSES = {
    "namenode": "org.apache.hadoop.hdfs.server.namenode.NameNode",
    "datanode": "org.apache.hadoop.hdfs.server.datanode.DataNode",
    "resourcemanager": "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager",
    "nodemanager": "org.apache.hadoop.yarn.server.nodemanager.NodeManager",
    "historyserver": "org.apache.hadoop.mapreduce.v2.hs.JobHistoryServer",
}
#: Hadoop answers from a cache of its metrics for this long.
METRICS_SECONDS = 10
# The history server would make the last with no way in for other users.
SHARED_FOLDERS = ("/tmp", "/tmp/hadoop-yarn/staging", "/tests", "/tmp/hadoop-yarn/staging/history")


class Cluster:
    """A Hadoop that keeps its files in `folder`, with the daemons' logs in `logs/`.

    `kinds` are names from `variants.KINDS`. A client needs the variables in `environment`.
    """

    def __init__(self, folder: str | Path, kinds: Iterable[str] = ()) -> None:
        self.folder = Path(folder).absolute()
        self.kinds = variants.checked(kinds)
        self.home = self.folder / "hadoop"
        self._addresses = settings.Addresses(self.kinds)
        self.fs_url = self._addresses.file_system
        self.resource_manager = self._addresses.resource_manager
        self.s3_endpoint = f"http://{settings.S3}" if "s3" in self.kinds else None
        self.certificate = self.home / "etc/certificate.pem" if "https" in self.kinds else None
        self.user = pwd.getpwuid(os.getuid()).pw_name  # Hadoop goes by this, not by $USER.
        self.environment: dict[str, str] = {}
        self._realm = kerberos.Realm(self.home)
        if "kerberos" in self.kinds:
            self.user = kerberos.USER
            self.environment["KRB5_CONFIG"] = str(self._realm.configuration)
            self.environment["KRB5CCNAME"] = str(self._realm.user_cache)
        self._processes = Processes(self.folder)
        self._nodes = nodes.Nodes(self.folder, self.home, self._processes)
        # The living workers. The disk of each is the folder of that name in `folder`.
        self.nodes = list(nodes.NAMES) if "nodes" in self.kinds else []
        # The last is the active one. Clients try nn1 first, so they meet a standby from the start.
        self._namenodes = list(self._addresses.namenodes)

    def __enter__(self):
        # The shuffle port listens on every address, and YARN runs anyone's commands.
        if not namespace.inside():
            raise RuntimeError(
                "Hadoop starts only in a private network: use `python -m tests.cluster run -- ...`"
            )
        if listening(self.resource_manager):
            raise RuntimeError("a cluster is already running in this namespace")
        standalone_home(self.home, self.kinds)
        for name in ("hdfs", "datanode"):  # Their web servers insist on these, even empty.
            (self.home / "etc/hadoop/webapps" / name).mkdir(parents=True)
        (self.folder / "logs").mkdir()
        settings.write_site_files(self.home, self.folder, self.kinds)
        try:
            self._start_services()
            self._start_hadoop()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self._processes.stop_all()
        self._nodes.stop()

    def application_states(self) -> dict[str, str]:
        """The final status of each application, by its id."""
        if self.kinds & {"kerberos", "https"}:
            listing = self._client("yarn", "application", "-list", "-appStates", "ALL")
            rows = re.findall(r"^ *application_.*", listing, re.MULTILINE)
            cells = [row.split("\t") for row in rows]
            return {row[0].strip(): row[-3].strip() for row in cells}
        url = f"http://{self._addresses.resource_manager_web}/ws/v1/cluster/apps"
        applications = (json.loads(request(url))["apps"] or {}).get("app", [])
        return {each["id"]: each["finalStatus"] for each in applications}

    def final_status(self, application_id: str) -> str:
        """SUCCEEDED, FAILED or KILLED, or UNDEFINED while it runs."""
        return self.application_states()[application_id]

    def kinit(self, cache_path: str | Path, lifetime: str = "2s") -> None:
        """Put a ticket for the user into another cache."""
        self._need("kerberos")
        self._realm.kinit(cache_path, lifetime)

    def fail_over(self, pause: float = 8) -> None:
        """Leave no NameNode active for `pause` seconds, then make the other one active."""
        self._need("ha")
        self._superuser("hdfs", "haadmin", "-transitionToStandby", self._namenodes[-1])
        time.sleep(pause)
        self._namenodes.reverse()
        self._activate_namenode()

    def kill_node(self, name: str) -> None:
        """Kill a worker's daemons and containers, with no warning and for good."""
        self._need("nodes")
        self.nodes.remove(name)
        self._processes.stop(f"nodemanager-{name}", f"datanode-{name}")

    @contextmanager
    def namenode_stopped(self) -> Iterator[None]:
        """Within the block, connections to any NameNode are refused."""
        self._processes.stop(*self._namenodes)
        try:
            yield
        finally:
            self._start_namenodes()
            self._wait_for_hdfs()

    @contextmanager
    def second_name_service(self) -> Iterator[str]:
        """Within the block there is one more HDFS. Yield a folder on it that anyone may use."""
        options = settings.second_name_service(self.folder)
        command = [*daemon_command(self.home, self.kinds), CLASSES["namenode"], *options]
        call([*command, "-format", "-nonInteractive"], {})
        try:
            for role in "namenode", "datanode":
                self._start(role, *options, name=f"second-{role}")
            self._processes.wait_for_log("second-namenode", "Leaving safe mode")
            self._processes.wait_for_log("second-namenode", "BLOCK* processReport")
            folder = f"{settings.SECOND_FILE_SYSTEM}/data"
            self._superuser("hadoop", "fs", "-Dfs.permissions.umask-mode=000", "-mkdir", folder)
            yield folder
        finally:
            self._processes.stop("second-namenode", "second-datanode")

    @contextmanager
    def log_aggregation(self) -> Iterator[None]:
        """Within the block, `yarn logs` works. YARN restarts, and forgets earlier applications."""
        try:
            self._restart_yarn(log_aggregation=True)
            yield
        finally:
            self._restart_yarn(log_aggregation=False)

    def _need(self, kind: str) -> None:
        if kind not in self.kinds:
            raise RuntimeError(f"this needs a cluster of the kind {kind!r}")

    def _start_services(self) -> None:
        """Start what Hadoop leans on."""
        if "nodes" in self.kinds:
            self._nodes.start()
        if "kerberos" in self.kinds:
            self._realm.start(self._processes)
        if "https" in self.kinds:
            keytool = [java_tool("keytool"), "-keystore", settings.key_store(self.home)]
            keytool += ["-storetype", "pkcs12", "-storepass", settings.KEY_STORE_PASSWORD]
            subject = ["-dname", "CN=localhost", "-ext", "san=dns:localhost"]
            call([*keytool, "-genkeypair", "-keyalg", "RSA", *subject], {})
            call([*keytool, "-exportcert", "-rfc", "-file", self.certificate], {})
        if "s3" in self.kinds:
            host, port = settings.S3.split(":")
            command = [sys.executable, "-m", "moto.server", "-H", host, "-p", port]
            self._processes.start("moto", command, {"AWS_EC2_METADATA_DISABLED": "true"})
            self._processes.wait_for(lambda: listening(settings.S3), "moto")
            request(f"{self.s3_endpoint}/bucket", "PUT")

    def _start_hadoop(self) -> None:
        self._start("resourcemanager")  # It needs no HDFS, and formatting leaves a core idle.
        self._format()
        self._start_namenodes()
        self._start_workers("datanode")
        self._start_workers("nodemanager")
        self._wait_for_hdfs()
        self._make_shared_folders()
        self._start_history()  # Only now, or it would make /tmp its own, with mode 770.
        self._make_user_folder()
        archive_client_classes(self.home, self.kinds, self.environment)
        self._wait_for_yarn()

    def _format(self) -> None:
        first, *others = self._namenodes
        if others:
            (self.folder / "edits").mkdir()
        options = [*self._namenode_options(first), "-format", "-nonInteractive"]
        call([*daemon_command(self.home, self.kinds), CLASSES["namenode"], *options], {})
        for name in others:
            shutil.copytree(self.folder / first, self.folder / name)

    def _namenode_options(self, name: str) -> list[str]:
        return ["-D", f"dfs.ha.namenode.id={name}"] if "ha" in self.kinds else []

    def _start_namenodes(self) -> None:
        for name in self._namenodes:
            self._start("namenode", *self._namenode_options(name), name=name)

    def _activate_namenode(self) -> None:
        self._superuser("hdfs", "haadmin", "-transitionToActive", self._namenodes[-1])

    def _start_workers(self, role: str) -> None:
        if "nodes" not in self.kinds:
            self._start(role)
        for node in self.nodes:
            self._start(role, name=f"{role}-{node}", node=node)

    def _start_history(self) -> None:
        if "nohistory" not in self.kinds:
            self._start("historyserver")

    def _start(self, role: str, *arguments: str, name: str = "", node: str = "") -> None:
        environment = {"JAVA_HOME": str(find_java().home)}
        if role == "nodemanager" and "vendor" in self.kinds:
            environment["LANG"] = "C"
        command = [*daemon_command(self.home, self.kinds), CLASSES[role], *arguments]
        if node:
            command = [*self._nodes.enter(node), *command]
        self._processes.start(name or role, command, environment)

    def _restart_yarn(self, *, log_aggregation: bool) -> None:
        self._processes.stop("resourcemanager", "nodemanager", "historyserver")
        self._processes.stop(*(f"nodemanager-{node}" for node in self.nodes))
        settings.write_site_files(
            self.home, self.folder, self.kinds, log_aggregation=log_aggregation
        )
        self._start("resourcemanager")
        self._start_workers("nodemanager")
        self._start_history()
        self._wait_for_yarn()

    def _wait_for_hdfs(self) -> None:
        for name in self._namenodes:
            self._processes.wait_for_log(name, "Leaving safe mode")
            self._processes.wait_for_log(name, "BLOCK* processReport")
        if "ha" in self.kinds:
            self._activate_namenode()

    def _wait_for_yarn(self) -> None:
        self._processes.wait_for_log("resourcemanager", "Added node", len(self.nodes) or 1)
        self._processes.wait_for(lambda: listening(self.resource_manager), "resourcemanager")
        if "nohistory" not in self.kinds:  # Its web server is up before this port is.
            self._processes.wait_for(lambda: listening(self._addresses.history), "historyserver")

    def _make_shared_folders(self) -> None:
        if "kerberos" not in self.kinds:
            for path in SHARED_FOLDERS:
                self._make_folder(path, 1777)
            return
        paths = [*SHARED_FOLDERS, "/user"]
        self._superuser("hadoop", "fs", "-Dfs.permissions.umask-mode=000", "-mkdir", "-p", *paths)

    def _make_user_folder(self) -> None:
        if "kerberos" in self.kinds:
            self._client("hadoop", "fs", "-mkdir", f"/user/{self.user}")
        else:
            self._make_folder(f"/user/{self.user}", 755)

    def _make_folder(self, path: str, mode: int) -> None:
        """WebHDFS starts no JVM, but under Kerberos it would need SPNEGO."""
        address = self._addresses.namenodes[self._namenodes[-1]].web
        for operation in ("MKDIRS", "SETPERMISSION"):
            query = f"op={operation}&permission={mode}&user.name={self.user}"
            request(f"http://{address}/webhdfs/v1{path}?{query}", "PUT")

    def _client(self, script: str, *arguments: str, **variables: str) -> str:
        return call([self.home / "bin" / script, *arguments], {**self.environment, **variables})

    def _superuser(self, script: str, *arguments: str) -> str:
        return self._client(script, *arguments, KRB5CCNAME=str(self._realm.superuser_cache))


def bytes_served() -> int:
    """How many bytes the DataNode of a plain cluster has sent to readers so far."""
    url = "http://localhost:9864/jmx?qry=Hadoop:service=DataNode,name=DataNodeActivity*"
    time.sleep(METRICS_SECONDS + 0.5)
    return json.loads(request(url))["beans"][0]["BytesRead"]
