"""A page that shows one mapping."""
