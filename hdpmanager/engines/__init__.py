"""An engine runs a `JobPlan`. Each comes with its own store, and none imports another."""
