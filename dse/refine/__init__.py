"""Specialising one design of a sweep for its kernels."""
