"""The error for a mistake in input, under the name that the manual gives it."""

from userfiles.errors import InputError

__all__ = ["InputError"]
