import os
import secrets
import signal
import sys
import venv

import pytest
from hypothesis import HealthCheck, settings

from tests import cluster as clusters
from tests.s3_server import S3Server
from tests.spark_sessions import environment, shared_session
from tests.support import Site, run

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile(
    "random", settings.get_profile("seeded"), derandomize=False, max_examples=3000, print_blob=True
)
settings.load_profile(os.environ.get("HDP_TEST_PROFILE", "seeded"))
os.environ["JUPYTER_PLATFORM_DIRS"] = "1"  # or some releases of Jupyter warn when imported
# Even a session that a test starts by mistake must listen on loopback alone.
os.environ.update({name: environment()[name] for name in ("SPARK_LOCAL_IP", "PYSPARK_SUBMIT_ARGS")})
# A shell starts background commands with Ctrl-C ignored, and our drivers would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
#: Of the tests that take `site`, only these run on Spark without being asked for.
USUAL_ON_SPARK = {
    "test_a_failing_mapper",
    "test_compaction",
    "test_files_archives_env_and_properties_reach_tasks",
    "test_the_parts_are_those_that_hadoop_wrote",
}


def pytest_collection_modifyitems(items):
    for item in items:
        if "yarn" in item.fixturenames:
            item.add_marker("yarn")
        if "company" in item.fixturenames:
            item.add_marker("company")
        if {"cluster", "standalone"} & set(item.fixturenames):
            item.add_marker("hadoop")
        if {"spark", "session"} & set(item.fixturenames):
            item.add_marker("spark")
        if item.get_closest_marker("spark"):
            # A session leaves sockets and processes for the end of the program.
            item.add_marker(pytest.mark.filterwarnings("ignore"))
            if "site" in item.fixturenames and item.originalname not in USUAL_ON_SPARK:
                item.add_marker("thorough")
        if usual := item.get_closest_marker("thorough_except"):
            case = item.name.partition("[")[2]
            if not any(word in case for word in usual.args):
                item.add_marker("thorough")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if (
        report.skipped
        and os.environ.get("HDP_REQUIRE_HADOOP")
        and item.get_closest_marker("hadoop")
    ):
        report.outcome = "failed"
    return report


def need_hadoop():
    if not clusters.available():
        pytest.skip("no Hadoop: run pytest under `python -m tests.cluster run --`")


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    need_hadoop()
    with clusters.Cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture(scope="session")
def standalone(tmp_path_factory):
    """A Hadoop with no settings: the local job runner over file:///."""
    need_hadoop()
    return clusters.standalone_home(tmp_path_factory.mktemp("standalone"))


@pytest.fixture(scope="session")
def bare_python(tmp_path_factory):
    """This version of Python, with nothing installed."""
    folder = tmp_path_factory.mktemp("bare")
    venv.create(folder, symlinks=True)
    return folder / "bin/python"


@pytest.fixture(scope="session")
def other_python():
    """A bare Python of another version."""
    for path in filter(None, os.environ.get("HDP_TEST_OTHER_PYTHONS", "").split(os.pathsep)):
        if (
            int(run(path, "-c", "import sys; print(sys.version_info[1])").stdout)
            != sys.version_info[1]
        ):
            run(path, "-I", "-c", "import dateutil", status=1)
            return path
    return pytest.skip("set HDP_TEST_OTHER_PYTHONS to a bare Python of another version")


@pytest.fixture
def make_site(tmp_path, monkeypatch):
    work = tmp_path / "work"
    work.mkdir()
    monkeypatch.chdir(work)
    sites = []

    def make(cluster=None, **options):
        base = work
        if cluster:
            base = f"/tests/{secrets.token_hex(4)}"
            options.update(hadoop_home=cluster.home, hadoop_fs_default_name=cluster.fs_url + base)
        sites.append(Site(tmp_path, base, **options))
        sites[-1].fs.mkdir(".")
        return sites[-1]

    yield make
    for site in sites:
        site.close()


@pytest.fixture
def local(make_site):
    return make_site()


@pytest.fixture
def hadoop(make_site, cluster):
    """Real Hadoop on HDFS, with its local job runner for speed."""
    return make_site(cluster, hadoop_job_tracker="local", python=sys.executable)


@pytest.fixture
def yarn(make_site, cluster, bare_python):
    return make_site(cluster, python=bare_python)


@pytest.fixture(scope="session")
def session(tmp_path_factory):
    """One Spark session for all tests."""
    with shared_session(tmp_path_factory.mktemp("spark")) as running:
        yield running


@pytest.fixture
def spark(make_site, session):
    return make_site(spark=session)


@pytest.fixture(
    params=[
        "local",
        pytest.param("hadoop", marks=pytest.mark.hadoop),
        pytest.param("spark", marks=pytest.mark.spark),
    ]
)
def site(request):
    """Each engine in turn."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def running_s3():
    pytest.importorskip("s3fs")
    server = S3Server()
    yield server
    server.close()


@pytest.fixture
def s3_server(running_s3, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    running_s3.reset()
    return running_s3


@pytest.fixture
def s3(make_site, s3_server):
    """The local engine, with relative paths that start in a bucket of the test's own."""
    site = make_site(storage_options=s3_server.options)
    site.start_in(f"s3://{s3_server.new_bucket()}/work")
    return site


@pytest.fixture
def with_real_folders(make_site, tmp_path, monkeypatch):
    """Makes a site like `s3` on the stand-in for "abfs" or "gs". Only the driver can reach it."""
    pytest.importorskip("fsspec")
    from fsspec.registry import _registry

    from tests import real_folders

    def make(scheme):
        drivers = {"abfs": ("adlfs", real_folders.Azure), "gs": ("gcsfs", real_folders.Gcs)}
        module, driver = drivers[scheme]
        monkeypatch.setitem(sys.modules, module, real_folders)
        monkeypatch.setitem(_registry, scheme, driver)
        (tmp_path / "store/bucket").mkdir(parents=True)
        site = make_site(storage_options={"root": tmp_path / "store"})
        site.start_in(f"{scheme}://bucket/work")
        return site

    return make


@pytest.fixture
def without_native(monkeypatch):
    monkeypatch.setitem(sys.modules, "hdfs_native", None)
