"""The planner, which turns the arguments of `create_job` into a `JobPlan`."""
