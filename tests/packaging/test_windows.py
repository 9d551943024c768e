"""What works where Python has only Windows' modules. Windows itself is not at hand."""

import pytest

from tests.support import ROOT, python

AS_ON_WINDOWS = """
import os, selectors, signal, sys, sysconfig
sysconfig.get_config_vars()  # On Windows, this needs no abiflags.
import setuptools, subprocess, shutil, tempfile, pathlib, tarfile, threading, asyncio
del sys.abiflags, selectors.PollSelector, signal.SIGKILL
for name in "fork register_at_fork uname getuid getgid killpg environb".split():
    delattr(os, name)
sys.modules.update(dict.fromkeys(["pwd", "grp", "fcntl", "resource"]))
"""


def test_the_import_and_simulate():
    code = """
from hdpmanager import *
from hdpmanager.testing import simulate
words = lambda line: [(word, 1) for word in line.split()]
options = dict(combiner=sum, reducer=sum, sort_keys=True, num_reducers=2, max_errors=1)
print(simulate(["b a b", None], mapper=words, **options).output)
"""
    assert python("-c", AS_ON_WINDOWS + code).stdout == "[('a', 1), ('b', 2)]\n"


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("import hdpmanager; hdpmanager.HadoopManager()", 1),
        ("from hdpmanager.cli.main import main; sys.exit(main(['run', 'in']))", 2),
    ],
)
def test_a_manager_says_to_use_wsl(code, status):
    assert "inside WSL" in python("-c", AS_ON_WINDOWS + code, status=status).stderr


def test_the_install_builds_no_extension():
    code = """
setuptools.setup = lambda **arguments: print(arguments["ext_modules"])
import runpy
runpy.run_path(os.path.abspath("setup.py"))
"""
    assert python("-c", AS_ON_WINDOWS + code, cwd=ROOT).stdout == "[]\n"
