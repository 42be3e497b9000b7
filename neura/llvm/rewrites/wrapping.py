"""Makes signed arithmetic on data wrap, for every input.

Only subscripts and loop counters keep C's promise of no overflow (`nsw`), since dependence analysis and
hardware counters rest on it. The function must be in SSA form.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from neura.llvm.structure.function import LlvmFunction
from neura.llvm.structure.instruction import LlvmInstruction

_AFFINE = frozenset({"add", "sub", "mul", "shl", "sext", "zext", "phi", "select"})
_Definitions = Mapping[str, LlvmInstruction]


def with_wrapping_data(function: LlvmFunction) -> LlvmFunction:
    definitions = {one.result: one for one in function.instructions() if one.result}
    addresses = (one for one in function.instructions() if one.opcode == "getelementptr")
    exact = _affine_slice(definitions, (name for address in addresses for name in address.names))
    exact |= set(_loop_control(function, definitions))

    def wrapping(one: LlvmInstruction) -> list[LlvmInstruction]:
        if one.callee.startswith("llvm.abs."):
            return [replace(one, operands=one.operands.replace("i1 true", "i1 false"))]
        if "nsw" in one.flags and one.result not in exact:
            return [replace(one, flags=tuple(flag for flag in one.flags if flag != "nsw"))]
        return [one]

    return function.rewritten(wrapping)


def _affine_slice(definitions: _Definitions, names: Iterable[str]) -> set[str]:
    """These values, and those that they are sums and multiples of."""
    pending, found = list(names), set()
    while pending:
        if (name := pending.pop()) not in found and name in definitions:
            found.add(name)
            pending += definitions[name].names if definitions[name].opcode in _AFFINE else ()
    return found


def _loop_control(function: LlvmFunction, definitions: _Definitions) -> Iterator[str]:
    """Each counter's step, and both sides of the test that the loop's header or latch makes of it."""
    for header, block in function.blocks.items():
        for phi in (one for one in block if one.opcode == "phi"):
            for latch, value in phi.incoming.items():
                step = definitions.get(value)
                if step is None or step.opcode not in ("add", "sub") or phi.result not in step.names:
                    continue
                if step.names == [phi.result]:  # by a constant
                    yield value
                for branch in (function.blocks[header][-1], function.blocks[latch][-1]):
                    test = definitions.get(next(iter(branch.names), ""))
                    compared = _affine_slice(
                        definitions, test.names if test and test.opcode == "icmp" else ()
                    )
                    if phi.result in compared and not _sums_data(definitions, step, phi.result):
                        yield from compared


def _sums_data(definitions: _Definitions, step: LlvmInstruction, counter: str) -> bool:
    """Whether the step comes from an array. One from a global scalar is as good as an argument."""
    terms = _affine_slice(definitions, set(step.names) - {counter})
    return any(definitions[term].opcode == "load" and definitions[term].names for term in terms)
