"""What can be believed: nested scores, intervals, baselines and tests."""
