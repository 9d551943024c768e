"""What the formats that pyarrow reads and writes have in common."""
