"""Reasons that a score or its inputs may mislead, found before anything is trained."""
