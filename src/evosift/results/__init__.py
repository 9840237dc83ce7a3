"""A study's result as plain data, and its format on disk."""
