"""The results folder: its tables, its format, and who may write to it."""
