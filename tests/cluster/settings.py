"""The site files of a cluster."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from . import kerberos, nodes
from .home import container_flags, libraries

S3 = "127.0.0.1:9100"
SECOND_FILE_SYSTEM = "hdfs://localhost:9010"
KEY_STORE_PASSWORD = "only-for-tests"

Sites = dict[str, dict[str, object]]


class NameNode(NamedTuple):
    rpc: str
    web: str


class Addresses:
    """Ports can be fixed, as the network is private."""

    def __init__(self, kinds: Collection[str]) -> None:
        self.host = host = nodes.MASTER if "nodes" in kinds else "localhost"
        # 9000 and 9032 are not Hadoop's defaults, so a client that loses its configuration does
        # not find the cluster by luck.
        first = NameNode(f"{host}:9000", f"{host}:9870")
        self.namenodes = {"namenode": first}
        self.file_system = f"hdfs://{first.rpc}"
        if "ha" in kinds:
            self.namenodes = {"nn1": first, "nn2": NameNode(f"{host}:9001", f"{host}:9872")}
            self.file_system = "hdfs://ns1"
        self.resource_manager = f"{host}:9032"
        self.resource_manager_web = f"{host}:8088"
        self.history = f"{host}:10020"
        self.history_web = f"{host}:19888"


def key_store(home: Path) -> Path:
    return home / "etc/keys.p12"


def write_site_files(
    home: Path, data: Path, kinds: Collection[str], *, log_aggregation: bool = False
) -> None:
    addresses = Addresses(kinds)
    sites = _plain(home, data, kinds, addresses)
    sites["yarn-site"]["yarn.log-aggregation-enable"] = str(log_aggregation).lower()
    additions = {
        "kerberos": _kerberos(kerberos.Realm(home)),
        "ha": _ha(data, addresses),
        "vendor": _vendor(),
        "https": _https(home, addresses),
        "s3": _s3(),
        "nodes": _nodes(data / "disk"),
    }
    for kind in sorted(kinds):
        for name, properties in additions.get(kind, {}).items():
            sites.setdefault(name, {}).update(properties)
    for name, properties in sites.items():
        root = ElementTree.Element("configuration")
        for key, value in properties.items():
            element = ElementTree.SubElement(root, "property")
            ElementTree.SubElement(element, "name").text = key
            ElementTree.SubElement(element, "value").text = str(value)
        ElementTree.indent(root)
        ElementTree.ElementTree(root).write(home / "etc/hadoop" / f"{name}.xml", encoding="utf-8")


def _plain(home: Path, data: Path, kinds: Collection[str], addresses: Addresses) -> Sites:
    classes = ",".join([f"{home}/etc/hadoop", *libraries(kinds)])
    flags = container_flags(home, kinds)
    return {
        "core-site": {"fs.defaultFS": addresses.file_system, "hadoop.tmp.dir": home / "tmp"},
        "hdfs-site": {
            "dfs.replication": 1,
            "dfs.namenode.http-address": next(iter(addresses.namenodes.values())).web,
            "dfs.namenode.name.dir": (data / "namenode").as_uri(),
            "dfs.datanode.data.dir": (data / "datanode").as_uri(),
            # A restarted NameNode is usable as soon as the DataNode has reported its blocks.
            "dfs.heartbeat.interval": 1,
            "dfs.namenode.safemode.extension": 0,
            "dfs.namenode.safemode.min.datanodes": 1,
        },
        "yarn-site": {
            "yarn.application.classpath": classes,
            "yarn.node-attribute.fs-store.root-dir": (data / "node-attributes").as_uri(),
            "yarn.resourcemanager.hostname": addresses.host,
            "yarn.resourcemanager.address": addresses.resource_manager,
            "yarn.resourcemanager.webapp.address": addresses.resource_manager_web,
            "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 100,
            "yarn.nodemanager.hostname": "localhost",
            "yarn.nodemanager.aux-services": "mapreduce_shuffle",
            "yarn.nodemanager.local-dirs": data / "nodemanager",
            "yarn.nodemanager.log-dirs": data / "logs/containers",
            "yarn.nodemanager.resource.memory-mb": 6144,
            "yarn.nodemanager.vmem-check-enabled": "false",
            # A developer's disk may well be over 90% full, which YARN takes for broken.
            "yarn.nodemanager.disk-health-checker.enable": "false",
            "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage": 100,
        },
        "mapred-site": {
            "mapreduce.framework.name": "yarn",
            "mapreduce.application.classpath": classes,
            "mapreduce.jobhistory.address": addresses.history,
            "mapreduce.jobhistory.webapp.address": addresses.history_web,
            "mapreduce.map.java.opts": flags,
            "mapreduce.reduce.java.opts": flags,
            "mapreduce.client.progressmonitor.pollinterval": 100,
            "mapreduce.client.completion.pollinterval": 100,
            "yarn.app.mapreduce.am.command-opts": flags,
            "yarn.app.mapreduce.am.resource.mb": 1024,
            "yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms": 100,
        },
        "capacity-scheduler": {
            "yarn.scheduler.capacity.root.queues": "default",
            "yarn.scheduler.capacity.root.default.capacity": 100,
            "yarn.scheduler.capacity.maximum-am-resource-percent": 0.5,
        },
    }


def _kerberos(realm: kerberos.Realm) -> Sites:
    keytab = realm.service_keytab
    return {
        "core-site": {
            "hadoop.security.authentication": "kerberos",
            "hadoop.security.authorization": "true",
            "hadoop.rpc.protection": "privacy",
            "hadoop.http.filter.initializers": (
                "org.apache.hadoop.security.AuthenticationFilterInitializer"
            ),
            "hadoop.http.authentication.type": "kerberos",
            "hadoop.http.authentication.kerberos.principal": kerberos.WEB,
            "hadoop.http.authentication.kerberos.keytab": keytab,
            "hadoop.http.authentication.signature.secret.file": realm.cookie_secret,
        },
        "hadoop-policy": {},
        "hdfs-site": {
            "dfs.block.access.token.enable": "true",
            "dfs.data.transfer.protection": "privacy",
            "ignore.secure.ports.for.testing": "true",  # Or the DataNode insists on HTTPS.
            "dfs.namenode.kerberos.principal": kerberos.SERVICE,
            "dfs.namenode.keytab.file": keytab,
            "dfs.datanode.kerberos.principal": kerberos.SERVICE,
            "dfs.datanode.keytab.file": keytab,
            "dfs.web.authentication.kerberos.principal": kerberos.WEB,
            "dfs.web.authentication.kerberos.keytab": keytab,
        },
        "yarn-site": {
            "yarn.resourcemanager.principal": kerberos.SERVICE,
            "yarn.resourcemanager.keytab": keytab,
            "yarn.nodemanager.principal": kerberos.SERVICE,
            "yarn.nodemanager.keytab": keytab,
        },
        "mapred-site": {
            "mapreduce.jobhistory.principal": kerberos.SERVICE,
            "mapreduce.jobhistory.keytab": keytab,
        },
    }


def _ha(data: Path, addresses: Addresses) -> Sites:
    properties = {
        "dfs.nameservices": "ns1",
        "dfs.ha.namenodes.ns1": ",".join(addresses.namenodes),
        "dfs.namenode.shared.edits.dir.ns1": (data / "edits").as_uri(),  # Spares the JournalNodes.
        "dfs.ha.fencing.methods": "shell(true)",
        "dfs.client.failover.proxy.provider.ns1": (
            "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
        ),
    }
    for name, namenode in addresses.namenodes.items():
        properties[f"dfs.namenode.rpc-address.ns1.{name}"] = namenode.rpc
        properties[f"dfs.namenode.http-address.ns1.{name}"] = namenode.web
        properties[f"dfs.namenode.name.dir.ns1.{name}"] = (data / name).as_uri()
    return {"hdfs-site": properties}


def _vendor() -> Sites:
    snappy = "org.apache.hadoop.io.compress.SnappyCodec"
    return {
        "core-site": {"fs.trash.interval": 1440, "fs.permissions.umask-mode": "027"},
        "mapred-site": {
            "mapreduce.map.output.compress": "true",
            "mapreduce.map.output.compress.codec": snappy,
            "mapreduce.output.fileoutputformat.compress": "true",
            "mapreduce.output.fileoutputformat.compress.codec": snappy,
            "mapreduce.output.fileoutputformat.compress.type": "BLOCK",
            "mapreduce.job.ubertask.enable": "true",
            "mapreduce.map.speculative": "true",
            "mapreduce.reduce.speculative": "true",
            "mapreduce.fileoutputcommitter.algorithm.version": 2,
        },
    }


def _https(home: Path, addresses: Addresses) -> Sites:
    store = {
        "location": key_store(home),
        "type": "pkcs12",
        "password": KEY_STORE_PASSWORD,
        "keypassword": KEY_STORE_PASSWORD,
    }
    sites: Sites = {
        "yarn-site": {"yarn.http.policy": "HTTPS_ONLY"},
        "mapred-site": {
            "mapreduce.jobhistory.http.policy": "HTTPS_ONLY",
            "mapreduce.jobhistory.webapp.https.address": f"{addresses.host}:19890",
        },
    }
    for side in ("server", "client"):
        sites[f"ssl-{side}"] = {
            f"ssl.{side}.{use}.{name}": value
            for use in ("keystore", "truststore")
            for name, value in store.items()
        }
    return sites


def _s3() -> Sites:
    # With keys, an endpoint and a region, the client has no reason to ask a metadata service.
    properties = {
        "endpoint": f"http://{S3}",
        "endpoint.region": "us-east-1",
        "path.style.access": "true",
        "connection.ssl.enabled": "false",
        "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "access.key": "dummy",
        "secret.key": "dummy",
    }
    return {"core-site": {f"fs.s3a.{name}": value for name, value in properties.items()}}


def _nodes(disk: Path) -> Sites:
    """Two copies of each block, and seconds in place of minutes to give a dead node up."""
    return {
        "core-site": {"ipc.client.connect.max.retries": 2},
        "hdfs-site": {
            "dfs.replication": 2,
            "dfs.datanode.data.dir": (disk / "datanode").as_uri(),
            "dfs.namenode.safemode.min.datanodes": len(nodes.NAMES),
            "dfs.namenode.heartbeat.recheck-interval": 1000,
        },
        "yarn-site": {
            "yarn.nodemanager.hostname": "0.0.0.0",  # Each then goes by its own name.
            "yarn.nodemanager.local-dirs": disk / "nodemanager",
            "yarn.nodemanager.log-dirs": disk / "containers",
            # Two containers to a node, so that a job of a few tasks needs both.
            "yarn.nodemanager.resource.memory-mb": 2048,
            "yarn.nm.liveness-monitor.expiry-interval-ms": 10_000,
            "yarn.client.nodemanager-connect.max-wait-ms": 2000,
            "yarn.client.nodemanager-connect.retry-interval-ms": 1000,
        },
        "mapred-site": {"mapreduce.reduce.shuffle.connect.timeout": 5000},
    }


def second_name_service(data: Path) -> list[str]:
    """The options with which a NameNode and a DataNode serve `SECOND_FILE_SYSTEM`."""
    properties = {
        "fs.defaultFS": SECOND_FILE_SYSTEM,
        "dfs.nameservices": "second",
        "dfs.namenode.rpc-address.second": SECOND_FILE_SYSTEM.removeprefix("hdfs://"),
        "dfs.namenode.http-address.second": "localhost:9880",
        "dfs.namenode.name.dir": (data / "second-namenode").as_uri(),
        "dfs.datanode.data.dir": (data / "second-datanode").as_uri(),
        "dfs.datanode.address": "localhost:9886",
        "dfs.datanode.ipc.address": "localhost:9887",
        "dfs.datanode.http.address": "localhost:9884",
    }
    return [f"-D{name}={value}" for name, value in properties.items()]
