"""From the arguments of `create_job` to a `JobPlan`."""
