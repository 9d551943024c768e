"""Spark sessions for tests, which listen on loopback alone."""

import os
import sys
from contextlib import contextmanager

import pytest

from tests.cluster import namespace

#: With this set, the shared session is one of Spark Connect.
CONNECT = "HDP_TEST_SPARK_CONNECT"
SETTINGS = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.connect.grpc.binding.address": "127.0.0.1",
    # These JVMs live for minutes, so a quick start matters more than peak speed.
    "spark.driver.extraJavaOptions": "-XX:+UseSerialGC -XX:TieredStopAtLevel=1",
    "spark.executor.extraJavaOptions": "-XX:+UseSerialGC -XX:TieredStopAtLevel=1",
}


def environment(**settings):
    """The variables with which a new process, such as the command line, starts a session."""
    words = [f"--conf '{name}={value}'" for name, value in {**SETTINGS, **settings}.items()]
    kept = {n: v for n, v in os.environ.items() if n not in ("HADOOP_HOME", "HADOOP_CONF_DIR")}
    return {
        **{name: value for name, value in kept.items() if not name.startswith("SPARK_")},
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
        "PYSPARK_SUBMIT_ARGS": " ".join([*words, "pyspark-shell"]),
        "LC_ALL": "C.UTF-8",
    }


@contextmanager
def shared_session(folder):
    sql = pytest.importorskip("pyspark.sql")
    if not namespace.inside():
        pytest.skip("Spark runs in a private network: use `python -m tests.cluster run --`")
    settings = {
        **SETTINGS,
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.local.dir": str(folder / "local"),
    }
    with pytest.MonkeyPatch.context() as patch:
        for name in "HADOOP_HOME", "HADOOP_CONF_DIR":
            patch.delenv(name, raising=False)
        for name in "SPARK_LOCAL_IP", "PYSPARK_PYTHON", "LC_ALL":
            patch.setenv(name, environment()[name])
        patch.chdir(folder)
        builder = sql.SparkSession.builder.config(map=settings)
        builder = builder.remote if os.environ.get(CONNECT) else builder.master
        session = builder("local[2]").getOrCreate()
    yield session
    session.stop()
