"""Small tables, and jobs that copy them."""

import json

from tests.jobs import FromConf


def as_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def in_order(rows):
    return sorted(rows, key=lambda row: repr(sorted(row.items())))


def from_conf(site, rows, form="parquet", output_path="table", **arguments):
    """Return a job that writes these rows, whatever their types."""
    return site.job(
        "0\n",
        mapper=FromConf,
        conf=rows,
        serialization={"output": form},
        output_path=output_path,
        **arguments,
    )


def written(site, rows, form="parquet", **arguments):
    """Write the rows, and return what the table then holds."""
    job = from_conf(site, rows, form, **arguments)
    job.run()
    return in_order(job.cat_output())


def files_in(site, folder="table"):
    """The paths of all files below a folder, from that folder on."""
    files = [file.path for file in site.fs.ls(folder, recursive=True) if not file.is_dir]
    return sorted(path.rpartition(f"/{folder}/")[2] for path in files)
