"""LLVM IR: parsed, given one meaning, optimised by LLVM, and read into a graph of machine operations."""
