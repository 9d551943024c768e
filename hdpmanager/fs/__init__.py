"""`HadoopFs`, and the byte-level stores below it."""
