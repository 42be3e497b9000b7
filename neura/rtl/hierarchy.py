"""Keeps the Verilog hierarchical: a part that occurs many times is one module with many instances."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from amaranth.hdl import DomainRenamer, Instance, Module, Signal, Value
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import Component, In, Member

from neura.rtl.verilog import Submodule


def token(bits: int) -> StructLayout:
    """A value with its valid bit."""
    return StructLayout({"data": bits, "valid": 1})


def delayed(m: Module, value: Any, cycles: int, enable: Value, name: str, cleared: bool = False) -> Any:
    """`value` as it was so many enabled cycles ago. Only what is `cleared` is zero after a reset."""
    for stage in range(cycles):
        register = Signal.like(value, name=f"{name}_stage{stage + 1}", reset_less=not cleared)
        with m.If(enable):
            m.d.sync += register.eq(value)
        value = register
    return value


def named(m: Module, name: str, value: Any) -> Signal:
    """Amaranth repeats an expression wherever it is used, and the Verilog reads better with a name."""
    signal = Signal(Value.cast(value).shape(), name=name)
    m.d.comb += signal.eq(value)
    return signal


class Part(Component):
    """A module of its own. Parts with equal `stem` and `key` are the same hardware."""

    stem = ""

    def __init__(self, key: Hashable, ports: Mapping[str, Member]) -> None:
        self.key = key
        super().__init__(dict(ports))

    def describe(self, m: Module) -> None:
        raise NotImplementedError

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        self.describe(m)
        return m


class Shared(Submodule):
    """An instance that takes the module of an earlier one with the same stem and key, or else a new name."""

    def __init__(self, component: Component, stem: str, key: Hashable, enable: Value | None = None) -> None:
        super().__init__(component, stem, enable)
        self.stem, self.key = stem, key

    def elaborate(self, platform: dict[str, Submodule]) -> Instance:
        names = {
            one.key: one.name
            for one in platform.values()
            if isinstance(one, Shared) and one.stem == self.stem
        }
        self.name = names.get(self.key, f"{self.stem}_{len(names)}" if names else self.stem)
        return super().elaborate(platform)


def place(m: Module, name: str, part: Part, domain: str = "sync", **inputs: Any) -> Any:
    """Instantiates a part, and gives it back for its ports."""
    m.submodules[name] = DomainRenamer(domain)(Shared(part, part.stem, part.key))
    return connected(m, name, part, inputs)


def connected(m: Module, name: str, component: Component, inputs: Mapping[str, Any]) -> Any:
    for path, _, port in component.signature.flatten(component):
        Value.cast(port).name = "_".join([name, *map(str, path)])
    m.d.comb += [getattr(component, port).eq(value) for port, value in inputs.items()]
    return component


def pass_through(m: Module, outer: Any, inner: Any, ports: Mapping[str, Member]) -> None:
    for name, member in ports.items():
        source, sink = (outer, inner) if member.flow == In else (inner, outer)
        m.d.comb += getattr(sink, name).eq(getattr(source, name))


def any_of(values: Sequence[Any], nothing: Any = 0) -> Any:
    """The bitwise or, as a balanced tree."""
    if len(values) < 2:
        return values[0] if values else nothing
    return any_of(values[: len(values) // 2]) | any_of(values[len(values) // 2 :])
