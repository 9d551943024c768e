"""Bytes to records and back, for tasks and driver: codecs, lines, formats and serializers."""
