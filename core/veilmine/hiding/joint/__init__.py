"""Hiding when the rows or the columns lie at several sites."""
