"""Transformations of functions, one to a file."""
