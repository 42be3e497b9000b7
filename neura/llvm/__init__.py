"""LLVM IR as text: cleaned by LLVM, then read into a control-flow graph of machine operations."""
