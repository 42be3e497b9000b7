"""The optimising compiler. `optimiser` lists its passes in order."""
