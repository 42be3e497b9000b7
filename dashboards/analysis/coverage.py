"""How much of its space a search saw."""

import numpy as np

from dashboards.measures import listed
from dashboards.sweep import SearchExtent, Sweep, categories

MOST_VALUES = 8
_ENDINGS = {
    "ruled_out": "It ended by itself, having ruled out by their bounds the others that it looked at.",
    "cut_short": "Better designs may be among the others: raise `trials` or `seconds`, and run it again.",
    "unfinished": "",
}


def untried(sweep: Sweep) -> dict[str, list[str]]:
    """For each factor that has some, the values that no design has."""
    found = {}
    for factor, options in sweep.options.items():
        tried = np.asarray(categories(sweep.designs[list(sweep.factors[factor])]))
        found[factor] = list(categories(options).categories.difference(tried, sort=False))
    return {factor: values for factor, values in found.items() if values}


def has_gaps(sweep: Sweep) -> bool:
    """Whether more trials could find a better design."""
    return any(each.ending in ("cut_short", "unfinished") for each in sweep.coverage)


def coverage_note(sweep: Sweep) -> str:
    """Empty if every design was evaluated."""
    partial = [each for each in sweep.coverage if each.ending != "complete"]
    if not partial or sweep.designs.empty:
        return ""
    never = "; ".join(f"{factor} {_some(values)}" for factor, values in untried(sweep).items())
    sentences = [_sentence(each, named=len(sweep.coverage) > 1) for each in partial]
    return " ".join([*sentences, f"Never tried: {never}." if never else ""]).strip()


def _sentence(coverage: SearchExtent, *, named: bool) -> str:
    where = f" in {coverage.folder}" if named else ""
    share = f"{coverage.evaluated:,} of {'' if coverage.is_exact else 'up to '}{coverage.size:,} designs"
    return f"The search{where} evaluated {share}. {_ENDINGS[coverage.ending]}".strip()


def _some(values: list[str]) -> str:
    rest = len(values) - MOST_VALUES
    return listed([*values[:MOST_VALUES], f"{rest:,} more"] if rest > 1 else values)
