"""Inputs that are generated from a seed."""
