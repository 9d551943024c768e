"""Jobs on a real Hadoop, through Streaming."""
