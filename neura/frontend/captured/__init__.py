"""Inputs that are captured from the program's own `main`."""
