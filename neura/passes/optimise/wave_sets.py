"""Sets of waves as binary decision diagrams (Bryant, 1986), which prove that a predicate is redundant."""

from neura.passes.optimise.if_conversion import Unstructured

_MAX_NODES = 200_000
_LEAF = 1 << 30


class WaveSet:
    """The waves in which some condition holds. Equal sets from one `Conditions` are the same object."""

    __slots__ = ("high", "low", "opposite", "table", "variable")

    def __init__(self, table: "Conditions", variable: int) -> None:
        self.table, self.variable = table, variable
        self.low = self.high = self.opposite = self

    def __invert__(self) -> "WaveSet":
        return self.opposite

    def __and__(self, other: "WaveSet") -> "WaveSet":
        table = self.table
        if self is other or other is table.always or self is table.never:
            return self
        if self is table.always or other is table.never:
            return other
        if self is other.opposite:
            return table.never
        both = table.meets.get((self, other))
        if both is None:
            variable = min(self.variable, other.variable)
            low, high = (self.low, self.high) if self.variable == variable else (self, self)
            other_low, other_high = (other.low, other.high) if other.variable == variable else (other, other)
            both = table.meets[self, other] = table.node(variable, low & other_low, high & other_high)
        return both

    def __or__(self, other: "WaveSet") -> "WaveSet":
        return (self.opposite & other.opposite).opposite

    def __le__(self, other: "WaveSet") -> bool:
        return self & other is self


class Conditions:
    def __init__(self) -> None:
        self.always, self.never = WaveSet(self, _LEAF), WaveSet(self, _LEAF)
        self.always.opposite, self.never.opposite = self.never, self.always
        self.meets: dict[tuple[WaveSet, WaveSet], WaveSet] = {}
        self._nodes: dict[tuple[int, WaveSet, WaveSet], WaveSet] = {}
        self._variables = 0

    def unknown(self) -> WaveSet:
        """A set that has nothing to do with any other."""
        self._variables += 1
        return self.node(self._variables, self.never, self.always)

    def only_in(self, known: WaveSet, waves: WaveSet) -> WaveSet:
        """`waves` within `known`, and anything at all outside it."""
        return known & waves | ~known & self.unknown()

    def node(self, variable: int, low: WaveSet, high: WaveSet) -> WaveSet:
        if low is high:
            return low
        found = self._nodes.get((variable, low, high))
        if found is None:
            if len(self._nodes) > _MAX_NODES:
                raise Unstructured
            found, opposite = WaveSet(self, variable), WaveSet(self, variable)
            found.low, found.high, found.opposite = low, high, opposite
            opposite.low, opposite.high, opposite.opposite = low.opposite, high.opposite, found
            self._nodes[variable, low, high] = found
            self._nodes[variable, opposite.low, opposite.high] = opposite
        return found
