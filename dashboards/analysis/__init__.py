"""What the tables say, as plain DataFrames. Nothing here draws."""
