"""The newest release of each project: an application package with data and a dependency."""

from pathlib import Path

from hdpmanager import HadoopManager

if __name__ == "__main__":
    with HadoopManager() as manager:
        job = manager.create_job(
            input_paths=Path(__file__).parent / "../data/releases.txt",
            root_package="releases",
            mapper="jobs.Releases",
            reducer="jobs.Newest",
            job_env={"package_data": {"": ["*.txt"]}, "requires": ["packaging"]},
            serialization={"input": "raw"},
        )
        job.run()
        for project, version in job.cat_output():
            print(project, version)
