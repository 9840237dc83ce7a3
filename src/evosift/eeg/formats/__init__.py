"""One reader for each format. Each gives an `Opened`, and `opening` picks the reader."""
