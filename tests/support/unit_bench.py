"""Runs arithmetic units, as compiled Verilog, on streams of operands, and says what NumPy gives for them."""

import numba
import numpy as np

from arch_space.instruction_format import SIZES
from neura.ir.encoding import Code
from neura.ir.words import EQUAL, GREATER, KEEPS_NAN, LESS, UNORDERED
from neura.rtl.testbed import Testbed
from neura.rtl.verilog import to_verilog

INPUTS = ("start", "opcode", "mode", "size", "source_size", "a", "b", "c")
FLOATS = {32: np.float32, 64: np.float64}
WORDS = {8: np.int8, 16: np.int16, 32: np.int32, 64: np.int64}


@numba.njit
def _stream(settle, registers, following, values, places, inputs, results):
    for cycle in range(len(inputs)):
        for port in range(len(places) - 1):
            for byte in range(places[port, 1] - places[port, 0]):
                values[places[port, 0] + byte] = inputs[cycle, 8 * port + byte]
        settle(registers.ctypes.data, following.ctypes.data, values.ctypes.data)
        for byte in range(results.shape[1]):
            results[cycle, byte] = values[places[-1, 0] + byte]
        for at in range(len(registers)):
            registers[at] = following[at]


class Bench(Testbed):
    """A million operands are too many to set from Python, one port at a time."""

    def __init__(self, unit):
        self.unit, self.verilog = unit, to_verilog(unit, "unit")
        super().__init__(self.verilog, "unit")

    def run(self, name, bits, source_bits, mode, *operands):
        """Issues as often as the unit allows. Between issues, its inputs are noise."""
        cycles, count = self.unit.cycles, len(operands[0])
        gap = cycles if self.unit.block.iterative else 1
        inputs = np.random.default_rng(0).integers(-(2**63), 2**63, (count * gap + cycles, len(INPUTS)))
        inputs[:, : -len(operands)] &= [0, *(2 ** len(getattr(self.unit, port)) - 1 for port in INPUTS[1:5])]
        fields = (1, Code[name.upper()], mode, SIZES.index(bits), SIZES.index(source_bits), *operands)
        for column, field in enumerate(fields):
            inputs[: count * gap : gap, column] = field
        areas = (np.asarray(area) for area in (self._registers, self._next, self._values))
        places = np.array([self._ports[port] for port in (*INPUTS, "result")])
        results = np.empty(len(inputs), WORDS[len(self.unit.result)])
        rows = (array.view(np.uint8).reshape(len(inputs), -1) for array in (inputs, results))
        _stream(self._settle, *areas, places, *rows)
        return results[cycles - 1 :: gap][:count].astype(np.int64)


def bit_patterns(rng, bits, count):
    """Uniform ones, and the sparse, dense and short ones on which carries and rounding turn."""

    def uniform():
        return rng.integers(0, 2**bits, count, dtype=np.uint64)

    def run_of_ones():
        return np.uint64(2**bits - 1) >> rng.integers(0, bits + 1, count, dtype=np.uint64)

    runs, sparse = run_of_ones() ^ run_of_ones(), uniform() & uniform() & uniform() & uniform()
    kinds = [
        uniform(),
        uniform() & run_of_ones(),
        uniform() & ~run_of_ones(),
        runs,
        runs ^ run_of_ones(),
        sparse,
    ]
    chosen = np.choose(rng.integers(0, len(kinds), count), kinds)
    return chosen ^ rng.integers(0, 2, count, dtype=np.uint64) * np.uint64(2**bits - 1)


def integers(rng, bits, count):
    patterns = bit_patterns(rng, bits, count)
    return (patterns if bits == 1 else patterns.astype(WORDS[bits])).astype(np.int64)


def floats(rng, bits, count):
    """Three streams of words. Exponents gather at both ends, around 1, and near the first stream's."""
    form = np.finfo(FLOATS[bits])
    top, streams = 2**form.nexp - 1, []
    ends = [0, top, top // 2, top // 4, top // 2 + 40, max(top // 2 - 135, 0), min(top // 2 + 127, top)]
    first = rng.choice(ends, count) + rng.integers(-30, 31, count)
    first_fraction = bit_patterns(rng, form.nmant, count)
    for _ in range(3):
        near = rng.integers(-form.nmant - 4, form.nmant + 5, count) >> rng.integers(0, 7, count)
        kinds = [first + near, first + near, rng.choice(ends, count) + near, rng.integers(0, top + 1, count)]
        exponent = np.choose(rng.integers(0, 4, count), kinds).clip(0, top).astype(np.uint64)
        fraction = bit_patterns(rng, form.nmant, count) * (rng.random(count) > 0.05)
        fraction ^= first_fraction * (rng.random(count) < 0.3)
        sign = rng.integers(0, 2, count, dtype=np.uint64) << np.uint64(bits - 1)
        streams.append((sign | exponent << np.uint64(form.nmant) | fraction).astype(WORDS[bits]))
    return [stream.astype(np.int64) for stream in streams]


def as_floats(words, bits):
    return words.astype(WORDS[bits]).view(FLOATS[bits])


def _extreme(least, mode, x, y):
    keeps_nan, drops_nan = (np.minimum, np.fmin) if least else (np.maximum, np.fmax)
    ordinary = np.where(mode == KEEPS_NAN, keeps_nan(x, y), drops_nan(x + 0, y + 0))  # adding quiets a NaN
    ordinary = np.where((ordinary == 0) & ((x == 0) != (y == 0)), np.where(x == 0, x, y), ordinary)
    return np.where(x == y, np.where(np.signbit(x) == least, x, y), ordinary)


_NUMPY = {
    "fadd": lambda mode, x, y, z: x + y,
    "fsub": lambda mode, x, y, z: x - y,
    "fmul": lambda mode, x, y, z: x * y,
    "fdiv": lambda mode, x, y, z: x / y,
    "fsqrt": lambda mode, x, y, z: np.sqrt(x),
    "fmul_fadd": lambda mode, x, y, z: x * y + z,
    "fadd_fadd": lambda mode, x, y, z: x + y + z,
    "fneg": lambda mode, x, y, z: -x,
    "fabs": lambda mode, x, y, z: abs(x),
    "fmin": lambda mode, x, y, z: _extreme(True, mode, x, y),
    "fmax": lambda mode, x, y, z: _extreme(False, mode, x, y),
    "fcmp": lambda mode, x, y, z: (
        mode & np.select([x < y, x == y, x > y], [LESS, EQUAL, GREATER], UNORDERED) != 0
    ),
}


def forms(unit):
    """Each operation of the unit, with each pair of result and source widths that it can have."""
    whole = [bits for bits in SIZES if bits <= unit.block.word_bits]
    real = [bits for bits in FLOATS if bits <= unit.block.float_bits]
    crossed = {"icmp": ([1], whole), "fcmp": ([1], real), "not": ([1], whole), "sel": (whole + real, [1])}
    crossed |= dict.fromkeys(("sext", "zext"), (whole, whole)) | {"fpext": (real, real)}
    crossed |= dict.fromkeys(("sitofp", "uitofp"), (real, whole))
    crossed |= dict.fromkeys(("fptosi", "fptoui"), (whole, real))
    for name in sorted(unit.operations):
        if name in crossed:
            pairs = [(bits, source) for bits in crossed[name][0] for source in crossed[name][1]]
            yield from ((name, *pair) for pair in pairs if name != "fpext" or pair[0] != pair[1])
        else:
            yield from ((name, bits, bits) for bits in (real if name in _NUMPY else whole))


def operands_for(rng, name, bits, source_bits, count):
    """A mode and three operands."""
    mode = rng.integers(0, {"icmp": 32, "fcmp": 16, "fmin": 2, "fmax": 2}.get(name, 1), count)
    if name.startswith("f"):
        return mode, *floats(rng, source_bits, count)
    a, b, c = (integers(rng, width, count) for width in (source_bits, *[max(bits, source_bits)] * 2))
    return mode, a, np.where(b == 0, 1, b) if name.endswith(("div", "rem")) else b, c


def differences_from_numpy(bench, name, bits, source_bits, mode, a, b, c):
    """For an operation on floats, the positions at which the unit is wrong. Any NaN equals any other."""
    found, defined = bench.run(name, bits, source_bits, mode, a, b, c), True
    with np.errstate(all="ignore"):
        if name == "sitofp":
            wanted = (-a if source_bits == 1 else a).astype(FLOATS[bits])
        elif name == "uitofp":
            wanted = (a.astype(np.uint64) & np.uint64(2**source_bits - 1)).astype(FLOATS[bits])
        elif name == "fpext":
            wanted = as_floats(a, source_bits).astype(FLOATS[bits])
        elif name in ("fptosi", "fptoui"):
            x, low = np.trunc(as_floats(a, source_bits)), -(2.0 ** (bits - 1)) * (name == "fptosi")
            defined = (low <= x) & (x < low + 2.0**bits)
            wanted = x.astype(np.int64 if name == "fptosi" else np.uint64)
            wanted = wanted != 0 if bits == 1 else wanted.astype(WORDS[bits])
        else:
            wanted = _NUMPY[name](mode, *(as_floats(words, source_bits) for words in (a, b, c)))
    if wanted.dtype.kind == "f":
        defined = ~(np.isnan(wanted) & np.isnan(as_floats(found, bits)))
        wanted = wanted.view(WORDS[bits])
    return np.flatnonzero(defined & (found != wanted))
