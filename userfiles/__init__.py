"""Reading what users write, and telling them what is wrong with it."""
