"""A network's settings and weights, and the compiled trainer."""
