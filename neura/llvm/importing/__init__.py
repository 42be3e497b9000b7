"""From an optimised LLVM function to a control-flow graph of machine operations."""
