"""A second reading of an MLIR kernel, as C, for its reference run.

It shares the parser with the compiler and none of the lowering: each operation becomes one C statement, from
its definition in MLIR's documentation. So a fault in `mlir.lowering` shows as a mismatch.
"""
