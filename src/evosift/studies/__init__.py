"""The procedures that join the other packages."""
