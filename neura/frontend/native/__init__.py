"""Runs LLVM IR as native code, apart from this process."""
