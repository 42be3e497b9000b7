"""From a graph of layers to loop nests in C."""
