"""The array as hardware, in Amaranth, and the tools that write and run it."""
