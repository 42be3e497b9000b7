"""Compiles a kernel into the partitions that an array may choose from."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from neura.errors import Mismatch, Unmappable
from neura.flow.partitions import Partition, PartitionBuilder
from neura.flow.variants import Proposal, Variant
from neura.flow.versions import KernelVersion, forms_of, streamed_version, surely_wins
from neura.frontend.kernel import Kernel
from neura.garbage import seldom_collected
from neura.ir import Interface
from neura.llvm.expansions.long_division import with_division_loops
from neura.options import CompileOptions
from neura.passes.nests.promises import check_promises
from neura.passes.streaming.tiling import MemorySystem
from neura.passes.target import Target
from neura.state import buffer_sizes

REASSOCIATION_TOLERANCE = 1e-4
"""With `reassociate`, a float may be off by this share of the largest magnitude in its buffer."""

_MAX_SHRINKINGS = 12


class Compiled:
    """Each part is compiled when an array first asks for it, so `Target` can ignore how large memories are.

    What compiles raises `Mismatch` if a graph's run differs from the native one: a fault of the compiler.
    """

    def __init__(self, kernel: Kernel, options: CompileOptions, target: Target) -> None:
        self.kernel, self.options, self.target = kernel, options, target
        reassociates = options.reassociate and options.opt == "full"
        self.tolerance = max(kernel.tolerance, REASSOCIATION_TOLERANCE * reassociates)
        self._builder = PartitionBuilder(kernel, options, target, self.tolerance)
        self._streamed: dict[MemorySystem, tuple[KernelVersion, list[Partition]] | Unmappable] = {}
        if options.opt == "full":
            check_promises(kernel.function, kernel.inputs)

    @cached_property
    def original(self) -> KernelVersion:
        return KernelVersion.of(self.kernel.function, self.kernel.inputs)

    @cached_property
    def versions(self) -> list[KernelVersion]:
        is_wide = self.target.word_bits == 64 and self.target.lanes == 1 and self.options.opt == "full"
        if is_wide and self.kernel.wide_function:
            return [KernelVersion.of(self.kernel.wide_function, self.kernel.inputs)]
        forms = forms_of(self.kernel) if self.options.opt == "full" else [self.kernel.function]
        own = self.kernel.function
        return [
            self.original if form is own else KernelVersion.of(form, self.kernel.inputs) for form in forms
        ]

    @property
    def rewritten(self) -> list[KernelVersion]:
        return [version for version in self.versions if version.function is not self.kernel.function]

    @cached_property
    def partitions(self) -> list[Partition]:
        """For arrays that hold all the data."""
        if self.options.opt == "baseline" or self.target.is_upstream:
            return [self.uncut()]
        return [partition for version in self.versions for partition in self._partitions(version)]

    @property
    def variants(self) -> list[Variant]:
        return [variant for one in self.partitions for phase in one.phases for variant in phase.variants]

    @cached_property
    def initial_bytes(self) -> int:
        """Of the buffers that hold something at the start, and so cannot share space."""
        declared = self.kernel.function.globals
        sizes = buffer_sizes(Interface.of(self.kernel.function), self.kernel.inputs)
        return sum(
            size for key, size in sizes.items() if isinstance(key, int) or declared[key].is_initialised
        )

    def uncut(self) -> Partition:
        return self._builder.build(self.original, self.original.uncut())

    def streamed(self, memory: MemorySystem) -> tuple[KernelVersion, list[Partition]]:
        """With enough of the data in DRAM for that scratchpad. Raises `Unmappable`."""
        if memory not in self._streamed:
            try:
                if self.target.is_upstream:
                    raise Unmappable("the instruction set `upstream` has no DMA")
                version = streamed_version(self.versions, self.kernel.inputs, memory)
                self._streamed[memory] = version, self._partitions(version)
            except Unmappable as cause:
                needs = f"{self.kernel.data_bytes:,} bytes of data, a scratchpad of {memory.capacity:,}"
                self._streamed[memory] = Unmappable(f"has {needs}, and {cause}")
        if isinstance(found := self._streamed[memory], Unmappable):
            raise found
        return found

    def shortened(
        self, version: KernelVersion, excess: Callable[[list[Proposal], float], float]
    ) -> Partition | None:
        """Cuts ever finer, until no phase is too long.

        `excess` takes a phase's variants and its size before unrolling, and says by what factor it is.
        """
        if self.target.is_upstream:
            return None
        cutter = version.cutter(self.target.tiles)
        opens = self.options.opt == "full" and surely_wins(cutter, cutter.cut(True), cutter.cut(False))
        for _ in range(_MAX_SHRINKINGS):
            code = version.outlined(cutter, cutter.cut(open_loops=opens))
            factors = {
                p.region: excess(self._builder.proposals(p), cutter.size(p.region)) for p in code.phases
            }
            if not (shares := {region: 1 / factor for region, factor in factors.items() if factor > 1}):
                return self._builder.build(version, code)
            if not cutter.shrink(shares):
                break
        return None

    def with_division_loops(self, version: KernelVersion) -> KernelVersion | None:
        """No cut can fall within one operation, and a division wider than a word is a long one."""
        if not (function := with_division_loops(version.function, self.target.word_bits)):
            return None
        looping = KernelVersion.of(function, self.kernel.inputs)
        return looping._replace(remote=version.remote, staging=version.staging)

    def _partitions(self, version: KernelVersion) -> list[Partition]:
        codes = version.cuts(self.target.tiles, is_rewrite=version.function is not self.kernel.function)
        return list(dict.fromkeys(self._builder.build(version, code) for code in codes))


@seldom_collected()
def compile_kernel(kernel: Kernel, options: CompileOptions, target: Target) -> Compiled:
    """Compiles at once all that an array with room for the kernel needs, so that many can share the work."""
    compiled = Compiled(kernel, options, target)
    with suppress(Mismatch):  # each evaluation reports it
        _ = compiled.partitions
    return compiled
