"""Each operation against Python's integers, NumPy's floats and the C library."""

import ctypes
import ctypes.util
import itertools
import math
import operator
import random

import numpy as np
import pytest

from neura.errors import CompileError
from neura.execution.semantics import fold
from neura.ir import F32, F64, I1, I32, I64, Const, Op, Type, Value
from neura.ir.opcodes import MATH

WIDTHS = [Type("int", bits) for bits in (1, 5, 8, 16, 24, 32, 33, 64)]
FLOATS = {F32: np.float32, F64: np.float64}
REALS = [0.0, -0.0, 1.0, -2.5, 0.1, 1 / 3, 1e-42, 16777217.0, 3e38, -1e300, math.inf, -math.inf, math.nan]
RELATIONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


def run(name, type, *operands, **attrs):
    return fold(Op(name, list(operands), [Value(type)], attrs))


def samples(type):
    half, draw = 2 ** (type.bits - 1), random.Random(type.bits)
    numbers = [0, 1, -1, 2, 7, half - 1, -half, *(draw.randrange(-half, half) for _ in range(4))]
    return [Const.of(type, number) for number in numbers]


def signed(const):
    return -const.word if const.type == I1 else const.word


def unsigned(const):
    return const.word % 2**const.type.bits


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def same(const, number):
    return const == Const.of(const.type, number) or (math.isnan(const.number) and math.isnan(number))


@pytest.mark.parametrize("type", WIDTHS, ids=lambda type: f"i{type.bits}")
def test_integers_wrap_at_their_own_width(type):
    for a, b in itertools.product(samples(type), repeat=2):
        x, y, u, v = signed(a), signed(b), unsigned(a), unsigned(b)
        expected = {"add": x + y, "sub": x - y, "mul": x * y, "and": x & y, "or": x | y, "xor": x ^ y}
        if type != I1:
            expected |= {"mul_high": x * y >> type.bits, "umul_high": u * v >> type.bits}
        if y:
            expected |= {"div": quotient(x, y), "rem": x - y * quotient(x, y), "udiv": u // v, "urem": u % v}
        if v < type.bits:
            expected |= {"shl": x << v, "lshr": u >> v, "ashr": x >> v}
        for name, number in expected.items():
            assert run(name, type, a, b) == Const.of(type, number), (name, x, y)
        assert run("mul_add", type, a, b, a) == Const.of(type, x * y + x)
        assert run("not", type, a).word == (x == 0)
        assert run("sel", type, Const(I1, v & 1), a, b) == (a if v & 1 else b)
        for name, holds in RELATIONS.items():
            prefixes = [("", x, y)] if name in ("eq", "ne") else [("s", x, y), ("u", u, v)]
            for prefix, left, right in prefixes:
                assert run("icmp", I1, a, b, cmpType=prefix + name).word == holds(left, right)


def test_integers_change_width():
    for narrow, wide in itertools.combinations(WIDTHS, 2):
        for a, b in zip(samples(narrow), samples(wide), strict=True):
            assert run("sext", wide, a).word == signed(a)
            assert run("zext", wide, a).word == unsigned(a)
            assert run("cast", narrow, b, cast_type="trunc") == Const.of(narrow, b.word)


@pytest.mark.parametrize("type", FLOATS, ids=["f32", "f64"])
@np.errstate(all="ignore")
def test_floats_round_after_every_step(type):
    for x, y in itertools.product(map(FLOATS[type], REALS), repeat=2):
        a, b = Const.of(type, x), Const.of(type, y)
        for name, number in {"fadd": x + y, "fsub": x - y, "fmul": x * y, "fdiv": x / y}.items():
            assert same(run(name, type, a, b), number), (name, x, y)
        for name, number in {"fneg": -x, "fabs": abs(x), "fsqrt": np.sqrt(x)}.items():
            assert same(run(name, type, a), number), (name, x)
        assert same(run("fmul_fadd", type, a, b, Const.of(type, -(x * y))), x * y - x * y)
        assert same(run("fadd_fadd", type, a, b, Const.of(type, -x)), x + y - x)
        unordered = bool(np.isnan(x) or np.isnan(y))
        assert (
            run("fcmp", I1, a, b, cmpType="uno").word
            == unordered
            != run("fcmp", I1, a, b, cmpType="ord").word
        )
        for name, holds in RELATIONS.items():
            assert run("fcmp", I1, a, b, cmpType=f"o{name}").word == (not unordered and holds(x, y))
            assert run("fcmp", I1, a, b, cmpType=f"u{name}").word == (unordered or holds(x, y))


@pytest.mark.parametrize(
    ("name", "semantic", "x", "y", "expected"),
    [
        ("fmin", "minnum", 2.0, -3.0, -3.0),
        ("fmin", "minnum", math.nan, 1.0, 1.0),
        ("fmin", "minimum", math.nan, 1.0, math.nan),
        ("fmin", "minnum", 0.0, -0.0, -0.0),
        ("fmax", "maxnum", 2.0, -3.0, 2.0),
        ("fmax", "maxnum", math.nan, 1.0, 1.0),
        ("fmax", "maximum", math.nan, 1.0, math.nan),
        ("fmax", "maxnum", 0.0, -0.0, 0.0),
    ],
)
def test_least_and_greatest(name, semantic, x, y, expected):
    for a, b in itertools.permutations((Const.of(F32, x), Const.of(F32, y))):
        assert same(run(name, F32, a, b, nan_semantic=semantic), expected)


@pytest.mark.parametrize("name", MATH)
def test_maths_is_within_three_units_in_the_last_place_of_the_systems_library(name):
    library, draw = ctypes.CDLL(ctypes.util.find_library("m")), random.Random(name)
    arity = 2 if name in ("pow", "atan2", "hypot", "fmod") else 1
    for type, suffix, c_type in ((F32, "f", ctypes.c_float), (F64, "", ctypes.c_double)):
        function = ctypes.CFUNCTYPE(*[c_type] * (arity + 1))((name + suffix, library))
        for x in [*REALS, 2.5, -0.5, *(draw.uniform(-9, 9) for _ in range(50))]:
            operands = [Const.of(type, x), Const.of(type, draw.uniform(-3, 3))][:arity]
            ours, theirs = run(name, type, *operands), function(*(operand.number for operand in operands))
            assert same(ours, theirs) or abs(ours.word - Const.of(type, theirs).word) <= 3, x


@pytest.mark.parametrize(
    ("kind", "source", "number", "target", "expected"),
    [
        ("fptosi", F32, -5.5, I32, -5),
        ("fptoui", F64, 4e9, I32, 4 * 10**9),
        ("fptoui", F64, 2.0**63 + 2048, I64, 2**63 + 2048),
        ("sitofp", I1, 1, F32, -1.0),
        ("uitofp", I32, -1, F64, 2.0**32 - 1),
        ("uitofp", I64, -1, F32, 2.0**64),
        ("sitofp", I64, 2**60 + 2**36 + 1, F32, 2.0**60 + 2.0**37),  # through a double it would round down
        ("fptrunc", F64, 0.1, F32, 0.1),
        ("fpext", F32, 0.1, F64, float(np.float32(0.1))),
        ("bitcast", F32, -1.0, I32, 0xBF800000),
        ("bitcast", I32, 0x3FC00000, F32, 1.5),
        ("bitcast", F64, 2.0, I64, 2**62),
    ],
)
def test_casts(kind, source, number, target, expected):
    assert run("cast", target, Const.of(source, number), cast_type=kind) == Const.of(target, expected)


@pytest.mark.parametrize("bits", [0x7F800001, 0xFFA00000, 0x7FC12345, 0x00000001, 0x80000000])
def test_a_float_keeps_any_bits(bits):
    single = run("cast", F32, Const.of(I32, bits), cast_type="bitcast")
    assert run("cast", I32, single, cast_type="bitcast") == Const.of(I32, bits)


def test_what_c_leaves_undefined_gives_some_word_of_the_type():
    results = [run(name, I32, Const.of(I32, -7), Const.of(I32, 200)) for name in ("shl", "lshr", "ashr")]
    results += [
        run("cast", I32, Const.of(F64, x), cast_type=kind) for x in REALS for kind in ("fptosi", "fptoui")
    ]
    assert all(result == Const.of(I32, result.word) for result in results)


def test_only_arithmetic_on_constants_folds():
    one, zero = Const.of(I32, 1), Const.of(I32, 0)
    assert [run(name, I32, one, zero) for name in ("div", "rem", "udiv", "urem")] == [None] * 4
    assert run("add", I32, one, Value(I32)) is None
    assert run("grant_once", I32, one) is None
    assert run("load", I32, Const(I64, 0)) is None


def test_an_unknown_comparison_is_refused():
    with pytest.raises(CompileError, match=r"^fcmp has no comparison 'slt'$"):
        run("fcmp", I1, Const.of(F32, 1), Const.of(F32, 2), cmpType="slt")
