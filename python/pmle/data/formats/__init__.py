"""A reader for each named format. Each gives a `Graph` or a `Table`."""
