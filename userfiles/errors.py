"""The error that every command reports as one message and exit status 2."""

import os
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


class InputError(Exception):
    """A mistake in a user's file or flag. The message names the place and the cause."""


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """The message for a name that is not among `known`, with the nearest one."""
    choices = sorted(known)
    nearest = get_close_matches(name, choices, n=1)
    hint = f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(choices)}"
    return f"unknown {what} '{name}'; {hint}"


def nearest_file(path: Path) -> str:
    """To end the message on a missing file: the likest name in its folder, if there is one."""
    try:
        nearest = get_close_matches(path.name[:255], set(os.listdir(path.parent)) - {path.name}, n=1)
    except (OSError, ValueError):
        return ""
    return f"; did you mean '{nearest[0]}'?" if nearest else ""
