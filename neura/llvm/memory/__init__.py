"""Copies, fills, allocations and stored pointers, as accesses to the kernel's buffers."""
