"""The compiled inner loops of placement and routing. They work on NumPy tables, and never see a graph."""
