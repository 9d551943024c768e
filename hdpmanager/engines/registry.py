"""The engines by name."""

from __future__ import annotations

from importlib import import_module

from hdpmanager.engines.base import Engine, EngineOptions

ENGINES = {"local": "LocalEngine", "hadoop": "HadoopEngine"}


def make_engine(name: str | None, options: EngineOptions) -> Engine:
    names_hadoop = options.hadoop_home or options.fs_default_name or options.job_tracker
    name = name or ("hadoop" if names_hadoop else "local")
    module = import_module(f"hdpmanager.engines.{name}.engine")
    engine: Engine = getattr(module, ENGINES[name])(options)
    return engine
