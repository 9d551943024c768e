"""Tasks under Hadoop Streaming, which gives them pipes and environment variables."""
