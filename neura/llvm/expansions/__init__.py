"""What LLVM has and the machine lacks, built from the machine's operations."""
