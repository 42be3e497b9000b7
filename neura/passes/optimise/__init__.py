"""The optimising compiler. `pipeline` lists its passes in order."""
