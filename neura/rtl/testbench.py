"""A test bench for any Verilog simulator, with a kernel's bitstream, its data, and the result to expect."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from jinja2 import StrictUndefined, Template

from arch_space.command_format import CYCLE_BITS, LINE_ADDRESS_BITS, line_bits
from arch_space.instruction_format import ArrayFormat, select_bits
from neura.codegen.bitstream import assemble
from neura.codegen.program import Executable
from neura.execution.image import Image
from neura.execution.memory import PADDING
from neura.ir import RESULT
from neura.ir.opcodes import MATH
from neura.ir.records import columns
from neura.rtl.runner import MathCalls, clock_limit, run_on_rtl, words_in_use
from neura.state import State


def bench_files(
    executable: Executable, inputs: State, expected: State, cycles: int, math_calls: MathCalls | None = None
) -> dict[str, str]:
    """By name. `cycles` only set the limit. A kernel with `fmath` is run, to get its `math_calls`."""
    array, image = executable.array, Image(executable, inputs)
    formats, lines = ArrayFormat.of(array), assemble(executable, image.word)
    word, local_words = formats.word_bytes, words_in_use(image, array)

    def words_of(one: Image, *tail: np.ndarray) -> np.ndarray:
        return np.concatenate([one.scratchpad[: local_words * word], one.dram[:-PADDING], *tail]).view(
            f"<u{word}"
        )

    initial = words_of(image)
    initial = initial if len(initial) else np.zeros(1, initial.dtype)
    wanted, mask = Image(executable, inputs), Image(executable, inputs)
    result = _expect(expected, wanted, mask, word)
    padding = np.zeros(word * (len(initial) - len(words_of(image))), np.uint8)
    files = {
        "config.hex": _hex(lines, line_bits(array)),
        "memory.hex": _hex(initial.tolist(), 8 * word),
        "expected.hex": _hex(words_of(wanted, padding, result[0]).tolist(), 8 * word),
        "mask.hex": _hex(words_of(mask, padding, result[1]).tolist(), 8 * word),
    }
    if math_calls is None and any(
        i.operation.name in MATH for phase in executable.phases for i in phase.instructions
    ):
        math_calls = run_on_rtl(executable, inputs, cycles).math_calls
    bits = 8 * word
    calls = sorted(
        ((s << bits | a) << bits | b) << bits | answer for (s, a, b), answer in (math_calls or {}).items()
    )
    if formats.math_ports:
        files["math.hex"] = _hex(calls or [0], 3 * bits + 8)
    text = Path(__file__).with_name("testbench.v.j2").read_text(encoding="utf-8")
    files["testbench.v"] = Template(text, trim_blocks=True, undefined=StrictUndefined).render(
        array=array,
        formats=formats,
        local_words=local_words,
        words=len(initial),
        lines=len(lines),
        line_bits=line_bits(array),
        line_address_bits=LINE_ADDRESS_BITS,
        host_address_bits=array.address_bits - select_bits(word),
        cycle_bits=CYCLE_BITS,
        math_calls=max(len(calls), 1),
        limit=clock_limit(cycles, lines),
    )
    return files


def _expect(expected: State, wanted: Image, mask: Image, word: int) -> np.ndarray:
    """Fills both images, and gives the bytes of the result and of its mask. Local arrays are no result."""
    mask.scratchpad[:] = mask.dram[:] = 0xFF
    buffers: dict[int | str, np.ndarray] = dict([*enumerate(expected.args), *expected.globals.items()])
    result = np.zeros((2, word), np.uint8)
    if expected.returned is not None and RESULT in wanted.sizes:
        buffers[RESULT] = expected.returned
    elif expected.returned is not None:
        for row, data in zip(result, _bytes_and_mask(expected.returned), strict=True):
            row[: len(data)] = data[:word]
    for key in wanted.sizes.keys() - buffers.keys():
        mask.view(key)[:] = 0
    for key in wanted.sizes.keys() & buffers.keys():
        data, compared = _bytes_and_mask(buffers[key])
        wanted.view(key)[: len(data)], mask.view(key)[: len(data)] = data, compared
    return result


def _bytes_and_mask(array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Any NaN equals any other, so only its exponent and its quiet bit are compared."""
    flat = np.ascontiguousarray(array).reshape(-1)
    mask = np.full(flat.nbytes, 0xFF, np.uint8)
    for numbers, bits in zip(columns(flat), columns(mask.view(flat.dtype)), strict=True):
        if numbers.dtype.kind == "f":
            bits[np.isnan(numbers)] = np.nan
    return flat.view(np.uint8), mask


def _hex(numbers: Iterable[int], bits: int) -> str:
    return "".join(f"{number:0{-(-bits // 4)}x}\n" for number in numbers)
