"""The error that every command reports as one message and exit status 2."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """A mistake in a user's file or flag. The message names the place and the cause."""


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """The message for a name that is not among `known`, with the nearest one."""
    choices = sorted(known)
    nearest = get_close_matches(name, choices, n=1)
    hint = f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(choices)}"
    return f"unknown {what} '{name}'; {hint}"
