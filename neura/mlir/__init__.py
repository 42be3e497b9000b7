"""MLIR text in and out, and the lowering of other dialects to `neura`."""
