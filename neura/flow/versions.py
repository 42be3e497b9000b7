"""The control-flow graphs that may stand for a kernel, and the ways in which each is cut into phases."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

from neura.codegen.layout import Key, Storage, scratchpad_bytes
from neura.errors import Mismatch, Trap, Unmappable
from neura.execution import control_flow
from neura.flow.lifetimes import lifetimes_of
from neura.frontend.kernel import Kernel
from neura.ir import Function, Global, Interface
from neura.ir.sequence import RunPhase
from neura.passes.nests.rewrites import rewrites
from neura.passes.optimise.if_conversion import Unstructured
from neura.passes.phases.cutting import Cut, Cutter
from neura.passes.phases.loop_forest import add_preheaders
from neura.passes.phases.outlining import Outlined, PhaseCode, outline
from neura.passes.rewrite import copy_function
from neura.passes.streaming.residency import Streamed, stream
from neura.passes.streaming.tiling import MemorySystem
from neura.state import State, buffer_sizes

_HOPELESS_RATIO, _HOPELESS_CYCLES = 1.6, 1000
"""A coarser cut needs fewer configuration words, so it is compiled unless it seems slower by both."""
_WORTH_OPENING = 0.9
_FEW_TILES = 16
_RELOAD_CYCLES = 200
_SHORT_KERNEL = 1000
"""Blocks that run."""
_SPARE_BYTES = 32
"""For the words that legalisation and a finer cut may add."""
_SPILL_BYTES = 64
_MAX_TILINGS = 5


class KernelVersion(NamedTuple):
    """A control-flow graph that computes what the kernel does."""

    function: Function
    with_preheaders: Function
    block_counts: dict[int, int]
    """The preheaders' say how often each loop starts."""
    remote: frozenset[Key] = frozenset()
    """The buffers that it keeps in DRAM."""
    staging: tuple[Collection[str], ...] = ()
    """For each nest that streams, the globals that hold its tiles."""

    @staticmethod
    def of(function: Function, inputs: State) -> "KernelVersion":
        prepared = copy_function(function)
        add_preheaders(prepared)
        try:
            counts = control_flow.interpret(prepared, inputs).block_counts
        except Trap as trap:
            raise Mismatch(f"once its loops are rewritten, {trap}") from None
        return KernelVersion(function, prepared, counts)

    def cutter(self, tiles: int) -> Cutter:
        return Cutter(self.with_preheaders, self.block_counts, tiles)

    def uncut(self) -> Outlined:
        return Outlined((PhaseCode(self.function, self.block_counts, ()),), (RunPhase(0),))

    def outlined(self, cutter: Cutter, cut: Cut) -> Outlined:
        if len(cut.regions) > 1:
            return outline(cutter.function, cutter.counts, cut.regions)
        (phase,), sequence = self.uncut()
        return Outlined((phase._replace(region=cut.regions[0]),), sequence)

    def outermost_phases(self, tiles: int) -> Outlined:
        """Cut between the outermost loops."""
        cutter = self.cutter(tiles)
        return self.outlined(cutter, cutter.cut(open_loops=False))

    def cuts(self, tiles: int, is_rewrite: bool) -> list[Outlined]:
        """None, one between the outermost loops, and one inside them, if they differ and have a chance."""
        cutter = self.cutter(tiles)
        finest, coarse = cutter.cut(open_loops=True), cutter.cut(open_loops=False)
        has_chance = cutter.uncut_cycles() <= _HOPELESS_RATIO * coarse.cycles + _HOPELESS_CYCLES
        codes = [self.uncut()] if has_chance and not (is_rewrite and cutter.is_substantial(coarse)) else []
        cuts = [coarse] if not codes or cutter.is_substantial(coarse) else []
        if surely_wins(cutter, finest, coarse):
            cuts = []
        cuts += [finest] if finest.cycles < _WORTH_OPENING * coarse.cycles else []
        codes += [self.outlined(cutter, cut) for cut in cuts]
        # The estimate counts on using every tile, which a recurrence or the distances may prevent.
        return codes + (self.cuts(_FEW_TILES, is_rewrite) if tiles > _FEW_TILES else [])

    def interface(self, code: Outlined, added: Mapping[str, Global] = {}) -> Interface:
        """With the globals that cutting adds, and those that are `added` later."""
        spills = {name: buffer for phase in code.phases for name, buffer in phase.function.globals.items()}
        return Interface.of(self.function)._replace(globals={**self.function.globals, **spills, **added})

    def storage(self, code: Outlined, interface: Interface, inputs: State) -> Storage:
        functions = [phase.function for phase in code.phases]
        is_cut = len(code.sequence) > 1
        lifetimes = lifetimes_of(interface, functions, code.sequence, self.staging) if is_cut else {}
        return Storage(buffer_sizes(interface, inputs), False, self.remote, lifetimes)


def surely_wins(cutter: Cutter, finer: Cut, coarser: Cut) -> bool:
    """Even if its phases never stay loaded."""
    return finer.cycles + _RELOAD_CYCLES * cutter.runs(finer) < _WORTH_OPENING * coarser.cycles


def forms_of(kernel: Kernel) -> list[Function]:
    """A copy for the inputs' sizes costs only its test, so it replaces a kernel that is not short."""
    if kernel.layers:  # its loops were generated in the order that its weights have
        return [kernel.function]
    forms = rewrites(kernel.function, kernel.inputs, kernel.block_counts)
    is_versioned = any(form.blocks.keys() >= kernel.function.blocks.keys() for form in forms)
    is_replaced = is_versioned and sum(kernel.block_counts.values()) > _SHORT_KERNEL
    return forms if is_replaced else [kernel.function, *forms]


def streamed_version(
    versions: Collection[KernelVersion], inputs: State, memory: MemorySystem
) -> KernelVersion:
    """The one of `versions` that streams best, with enough of its data in DRAM. Raises `Unmappable`."""
    spare = _SPARE_BYTES + _SPILL_BYTES
    for _ in range(_MAX_TILINGS):
        streamed = _best_streamed(versions, inputs, memory._replace(capacity=memory.capacity - spare))
        version = KernelVersion.of(streamed.function, inputs)._replace(
            remote=streamed.remote, staging=streamed.staging
        )
        code = version.outermost_phases(memory.tiles)
        # Only now are the spills known, and the gaps that first fit leaves.
        excess = (
            scratchpad_bytes(version.storage(code, version.interface(code), inputs))
            + _SPARE_BYTES
            - memory.capacity
        )
        if excess <= 0:
            return version
        spare += max(spare // 4, excess)
    raise Unmappable("its tiles leave gaps that no other buffer fits")


def _best_streamed(versions: Collection[KernelVersion], inputs: State, memory: MemorySystem) -> Streamed:
    """The later versions compute faster, so an earlier one must lose much less to be chosen."""
    best: Streamed | None = None
    refusal = Unmappable("its control flow is too irregular to tile")
    for version in reversed([*versions]):
        sizes = buffer_sizes(Interface.of(version.function), inputs)
        try:
            with suppress(Unstructured):
                streamed = stream(version.function, version.block_counts, sizes, memory)
                best = streamed if not best or streamed.lost_cycles < best.lost_cycles / 2 else best
        except Unmappable as cause:
            refusal = cause
    if not best:
        raise refusal
    return best
