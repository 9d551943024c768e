import re
import sys
from pathlib import Path

from setuptools import Extension, find_packages, setup

HERE = Path(__file__).parent
VERSION = (HERE / "hdpmanager" / "version.py").read_text("utf-8")
CODECS = ["cramjam>=2.11", 'backports.zstd>=1; python_version < "3.14"']
EXTRAS = {
    "avro": ["fastavro>=1.12.2", *CODECS],
    "azure": ["adlfs>=2024.12"],
    "codecs": CODECS,
    "delta": ["deltalake>=1.2", "pyarrow>=18"],
    "gcs": ["gcsfs>=2024.12"],
    "hdfs": ['hdfs-native>=0.14.7; python_version >= "3.10"'],
    "notebook": ["ipywidgets>=8"],
    "pandas": ["pandas>=2"],
    "parquet": ["pyarrow>=18"],
    "s3": ["s3fs>=2024.12"],
}

# It is optional: with no compiler, the build goes on without it.
CORE = Extension(
    "hdpmanager.core._c",
    sources=sorted(str(path.relative_to(HERE)) for path in HERE.glob("hdpmanager/core/c/*.c")),
    depends=["hdpmanager/core/c/core.h"],
    define_macros=[("Py_LIMITED_API", "0x030A0000")],
    extra_compile_args=["-std=c11", "-fvisibility=hidden"],
    py_limited_api=True,
    optional=True,
)
# Windows has no abiflags. It runs only `simulate`, for which the Python core will do.
HAS_STABLE_ABI = sys.version_info >= (3, 10) and "t" not in getattr(sys, "abiflags", "t")

setup(
    name="hdpmanager",
    version=re.search(r'__version__ = "(.+)"', VERSION)[1],
    description="Write, run and manage MapReduce jobs, on one machine or on Hadoop",
    long_description=(HERE / "README.md").read_text("utf-8"),
    long_description_content_type="text/markdown",
    packages=find_packages(include=["hdpmanager", "hdpmanager.*"]),
    package_data={"hdpmanager": ["py.typed", "egg/start.sh"]},
    include_package_data=False,
    ext_modules=[CORE] if HAS_STABLE_ABI else [],
    options={"bdist_wheel": {"py_limited_api": "cp310"}} if HAS_STABLE_ABI else {},
    python_requires=">=3.9",
    install_requires=[
        "setuptools>=64",
        "simplejson>=3.19.1",
        "packaging>=22",
        "cloudpickle>=2.2",
        "tqdm>=4.60",
    ],
    extras_require={
        **EXTRAS,
        "all": sorted({each for extra in EXTRAS.values() for each in extra}),
        # It is not in "all", since it is large, and must match the cluster's Spark.
        "spark": ["pyspark>=3.5", "pyarrow>=18", "pandas>=2"],
    },
    entry_points={"console_scripts": ["hdpmanager = hdpmanager.cli.main:main"]},
    keywords=["mapreduce", "hadoop", "streaming", "hdfs", "yarn", "mrjob", "pydoop", "batch"],
    classifiers=[
        "Development Status :: 4 - Beta",
        "Environment :: Console",
        "Intended Audience :: Developers",
        "Intended Audience :: Education",
        "Operating System :: MacOS",
        "Operating System :: POSIX :: Linux",
        "Programming Language :: Python :: 3 :: Only",
        *(f"Programming Language :: Python :: 3.{minor}" for minor in range(9, 16)),
        "Programming Language :: Python :: Implementation :: CPython",
        "Topic :: System :: Distributed Computing",
        "Typing :: Typed",
    ],
)
