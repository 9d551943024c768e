"""The way from mappers to reducers: the rules, partitioning, sorting and merging."""
