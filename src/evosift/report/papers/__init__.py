"""The figures of a reproduced paper."""
