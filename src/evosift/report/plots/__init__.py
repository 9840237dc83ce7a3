"""The figures of a default study. ``evosift.plots`` offers them to users."""
