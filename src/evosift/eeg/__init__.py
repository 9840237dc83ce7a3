"""From EEG recordings to a table."""
