"""Judges a release: whether it hides, what it cost, and what may be published."""
