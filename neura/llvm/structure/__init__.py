"""A parsed LLVM module: its functions, instructions, types and debug information."""
