"""One reader for each format. Each gives an `Opened`."""
