"""Keeps in DRAM what the scratchpad cannot hold, and moves it in tiles while the array computes."""
