"""Changes to a parsed module, made before LLVM optimises it or runs it."""
