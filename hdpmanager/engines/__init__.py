"""The engines, which run a `JobPlan`. Each has its own store, and none imports another."""
