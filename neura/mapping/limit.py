"""What can keep a mapping from being faster, and what to change."""

from typing import NamedTuple


class Limit(NamedTuple):
    label: str
    remedy: str


LIMITS = {
    "recurrence": Limit("a recurrence", "shorten the loop-carried dependence"),
    "unit": Limit("functional units", "add tiles that can run the operations"),
    "memory_ports": Limit("memory ports", "let more tiles reach memory"),
    "routing": Limit("routing", "add links, or raise the mapper's effort"),
    "registers": Limit("registers", "add registers, or raise the mapper's effort"),
    "config_words": Limit("configuration words", "add configuration words"),
    "banks": Limit("memory banks", "add banks, for fewer stalls"),
    "dram": Limit("DRAM", "enlarge the scratchpad, or raise DRAM's bandwidth"),
}


def split_limit(limit: str) -> list[str]:
    """A result's `limit` is every name of `LIMITS` that applies, joined by `+`."""
    return limit.split("+")


def advice(limit: str) -> str:
    """Limits that tie on the II must all be lifted before it falls. Stalls come on top of it."""
    names = split_limit(limit)
    tied = [LIMITS[name].remedy for name in names if name != "banks"]
    parts = [" and ".join(tied)] if tied else []
    if len(tied) > 1:
        parts.append("one alone does not lower the II")
    elif "recurrence" in names:
        parts.append("more tiles do not lower the II")
    return "; ".join(parts + [LIMITS["banks"].remedy] * ("banks" in names))
