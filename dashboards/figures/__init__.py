"""Plotly figures, as plain dictionaries, each beside the table that it draws."""
