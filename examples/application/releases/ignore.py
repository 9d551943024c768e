from pathlib import Path


def ignored_projects():
    return set(Path(__file__).with_name("ignored.txt").read_text("utf-8").split())
