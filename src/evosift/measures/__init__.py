"""Scores for each input, from a predict function, optional weights and rows."""
