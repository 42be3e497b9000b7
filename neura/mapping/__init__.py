"""Placing, scheduling and routing a graph on an array."""
