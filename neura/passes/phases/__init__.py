"""Cuts a control-flow graph into phases: parts that take turns on the array, each with its own schedule."""
