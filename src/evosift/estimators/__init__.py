"""The scikit-learn face of the networks and the search."""
