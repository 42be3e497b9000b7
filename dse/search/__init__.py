"""Choosing which designs to evaluate."""

from dse.search.session import Search
from dse.search.study import study_of

__all__ = ["Search", "study_of"]
