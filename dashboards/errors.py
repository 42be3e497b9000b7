"""A query without an answer. It stands apart so that `dse` can catch it without loading pandas."""


class NoDesign(LookupError):
    """No design meets the constraints. The message says which, and how close the nearest came."""
