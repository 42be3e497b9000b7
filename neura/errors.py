"""What can go wrong between a kernel's source and its result."""

import math

from userfiles.errors import InputError


class CompileError(InputError):
    """The source is not a kernel that an array can run. The message has the file and line."""


class Unsupported(Exception):
    """Something that an array cannot do. Whoever knows the file and line makes it a CompileError."""


class Trap(InputError):
    """On its inputs, a kernel left a buffer, divided by zero, stalled or never ended."""


class Unfinished(Trap):
    """A loop passed the limit that the caller set, and may yet end."""


class Unmappable(Exception):
    """Proven: the array cannot hold the graph."""

    def __init__(self, message: str = "", words_needed: float = math.inf) -> None:
        """`words_needed` is finite if only configuration words are lacking."""
        super().__init__(message)
        self.words_needed = words_needed


class NotFound(Exception):
    """The mapper's budget ran out. A mapping may still exist."""

    def __init__(self, message: str = "", seconds: float = 0, work: int = 0) -> None:
        super().__init__(message)
        self.seconds, self.work = seconds, work


class Mismatch(Exception):
    """A mapping broke the machine's rules, or its run differs from the native one."""
