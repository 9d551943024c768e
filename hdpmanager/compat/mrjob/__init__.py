"""Running jobs that were written for mrjob. `api` and `job` stand in for that package."""
