"""Cuts a control-flow graph into phases: parts that take turns on the array, each with its own schedule."""

COMMAND = "command"
"""An operation that the sequencer does itself. Its attribute of this name is a `Transfer` or an `Await`."""
