"""Modulo scheduling for a CGRA: a tile and a start for each operation, and a route for each value."""
