"""A real Hadoop for tests, put together from Apache's jars. See `python -m tests.cluster -h`."""

from .daemons import Cluster
from .distribution import available, release
from .home import standalone_home

__all__ = ["Cluster", "available", "release", "standalone_home"]
