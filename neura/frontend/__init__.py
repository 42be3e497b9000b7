"""C, C++, LLVM IR and MLIR in; the native reference run."""
