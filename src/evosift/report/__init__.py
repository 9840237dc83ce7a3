"""Figures, scalp maps and the HTML report. Nothing here computes a statistic."""
