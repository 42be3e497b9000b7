"""Arrays and what they cost."""
