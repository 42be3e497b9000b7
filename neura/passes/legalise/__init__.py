"""Legalisation: rewrites a dataflow function to use only the widths, units and instructions of an array."""
