"""LLVM IR as input, and the expansions of its intrinsics against native code."""

import itertools
import math

import numpy as np
import pytest
from support.sources import load, message, result

from neura.llvm.expansions.floats import FLOAT_FUNCTIONS
from neura.llvm.expansions.integers import INTEGER_INTRINSICS

UNOPTIMISED = """
    target datalayout = "e-m:o-i64:64-i128:128-n32:64-S128"
    target triple = "arm64-apple-macosx11.0.0"
    @"a table" = internal constant <{ i8, [2 x float] }>
        <{ i8 1, [2 x float] [float 0.5, float 0x3FB99999A0000000] }>
    define float @_Z3dotPfh(float* %0, i8 zeroext %1) #0 {
      %3 = alloca float*, align 8
      store float* %0, float** %3
      %4 = load float*, float** %3
      %5 = zext i8 %1 to i64
      %6 = getelementptr inbounds float, float* %4, i64 1
      %7 = load float, float* %6
      %8 = getelementptr <{ i8, [2 x float] }>, ptr @"a table", i64 0, i32 1, i64 %5
      %9 = load float, float* %8, align 1
      %10 = call fast float @llvm.fmuladd.f32(float %7, float %9, float 1.0)
      ret float %10
    }
    declare float @llvm.fmuladd.f32(float, float, float)
    attributes #0 = { noinline optnone "target-cpu"="apple-m1" "target-features"="+neon" }
"""


def test_unoptimised_ir_from_an_old_clang_on_another_machine():
    kernel = load(UNOPTIMISED, [[0, 3], 1], name="k.ll", function="dot")
    assert [str(param.dtype) for param in kernel.function.params] == ["float32", "uint8"]
    assert kernel.expected.returned == np.float32(3) * np.float32(0.1) + np.float32(1)


def test_vectors_are_taken_apart():
    text = """
        define i32 @kernel(ptr %a, i32 %lane) {
          %v = load <4 x i32>, ptr %a, align 4
          %r = shufflevector <4 x i32> %v, <4 x i32> poison, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
          %m = call <4 x i32> @llvm.smax(<4 x i32> %r, <4 x i32> splat (i32 2))
          %x = extractelement <4 x i32> %m, i32 %lane
          %w = insertelement <4 x i32> %m, i32 -1, i32 %lane
          store <4 x i32> %w, ptr %a, align 4
          %big = icmp sgt <4 x i32> %w, splat (i32 2)
          %mask = bitcast <4 x i1> %big to i4
          %wide = zext i4 %mask to i32
          %s = call i32 @llvm.vector.reduce.add(<4 x i32> %w)
          %t = mul i32 %s, %x
          %u = add i32 %t, %wide
          ret i32 %u
        }"""
    assert result(text, [[1, 5, 7, 9], 1], name="k.ll") == {"return": 15 * 7 + 5, "args": [[9, -1, 5, 2], 1]}


def test_integers_may_be_written_unsigned():
    text = "define i8 @kernel(ptr %a) {\n %x = load i8, ptr %a\n %y = lshr i8 %x, 4\n ret i8 %y\n}"
    assert result(text, [[240]], name="k.ll")["return"] == 15


def mapped_over_rows(type, bodies, rows):
    """A kernel that applies each body to each row's `%x`, `%y` and `%z`, and stores its `%r`."""
    lines = [
        f"%{name}p = getelementptr [3 x {type}], ptr %in, i64 %i, i64 {at}" for at, name in enumerate("xyz")
    ]
    lines += [f"%{name} = load {type}, ptr %{name}p" for name in "xyz"]
    for at, body in enumerate(bodies):
        body += f"\n%rp = getelementptr [{len(bodies)} x {type}], ptr %out, i64 %i, i64 {at}"
        body += f"\nstore {type} %r, ptr %rp"
        lines.append(body.replace("%r", f"%r{at}."))
    lines += ["%next = add i64 %i, 1", f"%more = icmp ult i64 %next, {len(rows)}"]
    head = "define void @kernel(ptr %in, ptr %out) {\nbr label %loop\nloop:\n"
    head += "%i = phi i64 [0, %0], [%next, %loop]"
    text = "\n".join([head, *lines, "br i1 %more, label %loop, label %end\nend:\nret void\n}"])
    kernel = load(text, [rows, [0] * (len(rows) * len(bodies))], name="k.ll")
    assert kernel.expected.args[1].any()


@pytest.mark.parametrize("bits", [8, 16, 32, 48, 64])
def test_integer_intrinsics(bits):
    t, held, bodies = f"i{bits}", f"i{1 << (bits - 1).bit_length()}", []
    for name in INTEGER_INTRINSICS:
        if name.endswith("overflow"):
            call = f"%rs = call {{{t}, i1}} @llvm.{name}({t} %rx, {t} %ry)\n"
            call += f"%rf = extractvalue {{{t}, i1}} %rs, 1"
            bodies.append(
                f"{call}\n%rv = extractvalue {{{t}, i1}} %rs, 0\n%rn = select i1 %rf, {t} 42, {t} %rv"
            )
        elif name.startswith("fsh"):
            bodies += [f"%rn = call {t} @llvm.{name}({t} %rx, {t} %ry, {t} {by})" for by in ("%rz", 3)]
        elif name != "bswap" or bits > 8:
            rest = ", i1 false" if name in ("abs", "ctlz", "cttz") else f", {t} %ry"
            bodies.append(
                f"%rn = call {t} @llvm.{name}({t} %rx{'' if name[0] == 'b' or name == 'ctpop' else rest})"
            )
    narrow, widen = ("bitcast", "bitcast") if t == held else ("trunc", "sext")
    start = "".join(f"%r{name} = {narrow} {held} %{name} to {t}\n" for name in "xyz")
    top = 2 ** (bits - 1)
    edges = [0, 1, -1, 2, 6, top - 1, -top, 1 - top, top // 2, 2 ** (bits // 2), 0x1234_5678_9ABC_DEF1 % top]
    rows = [[x, y, at % 100 - 3] for at, (x, y) in enumerate(itertools.product(edges, repeat=2))]
    mapped_over_rows(held, [f"{start}{body}\n%r = {widen} {t} %rn to {held}" for body in bodies], rows)


@pytest.mark.parametrize(("t", "dtype"), [("float", np.float32), ("double", np.float64)])
def test_float_expansions(t, dtype):
    bodies = [
        f"%r = call {t} @llvm.{name}({t} %x)" for name in ("rint", "nearbyint", "roundeven", "round", "sqrt")
    ]
    binary = ("copysign", "minnum", "maxnum", "minimum", "maximum")
    bodies += [f"%r = call {t} @llvm.{name}({t} %x, {t} %y)" for name in binary]
    bodies.append(f"%rn = fptosi {t} %z to i32\n%r = call {t} @llvm.ldexp({t} %x, i32 %rn)")
    bodies.append(f"%rn = call i64 @llvm.lrint({t} %z)\n%r = sitofp i64 %rn to {t}")
    for mask in (3, 8, 16, 32 + 256, 128 + 4, 512 + 8, 504):
        bodies.append(f"%rn = call i1 @llvm.is.fpclass({t} %x, i32 {mask})\n%r = uitofp i1 %rn to {t}")
    limits = np.finfo(dtype)
    sizes = [
        0,
        0.3,
        0.5,
        1.5,
        2.5,
        2.0**limits.nmant - 0.5,
        limits.max,
        limits.tiny,
        3 * limits.smallest_subnormal,
    ]
    edges = [sign * float(size) for size in (*sizes, math.inf) for sign in (1, -1)] + [math.nan]
    powers = itertools.cycle(
        [0, 2.5, -1.5, -3, 127, -130, -150, 270, 1030, -1025, -1075, 2090, -2090, 5000, -5000, 1]
    )
    mapped_over_rows(t, bodies, [[x, y, next(powers)] for x in edges for y in edges])


def test_every_name_in_math_h_that_we_accept():
    only_llvm = {
        "minnum",
        "maxnum",
        "minimumnum",
        "maximumnum",
        "minimum",
        "maximum",
        "roundeven",
        "is.fpclass",
    }
    two = {"pow", "atan2", "fmin", "fmax", "copysign", "fdim", "hypot", "fmod", "ldexp", "scalbn"}
    calls = [
        f"{name}{suffix}(x[i]{', 3 * x[i + 1]' if name in two else ''})"
        for name in sorted(FLOAT_FUNCTIONS.keys() - only_llvm)
        for suffix in ("", "f")
    ]
    body = "".join(f"out[i][{at}] = {call};\n" for at, call in enumerate(calls))
    head = f"#include <math.h>\n// inputs: x=-2..3\nvoid kernel(double x[201], double out[200][{len(calls)}])"
    kernel = load(f"{head} {{ for (int i = 0; i < 200; i++) {{ {body} }} }}")
    assert kernel.expected.args[1].reshape(200, -1).any(axis=0).all()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("define i32 @f() {\n  ret i32 %x\n}", "k.ll:2: use of undefined value '%x'"),
        (
            "declare i32 @puts(ptr)\ndefine void @f(ptr %s) {\n  call i32 @puts(ptr %s)\n  ret void\n}",
            "k.ll:3: an array cannot do input or output ('puts')",
        ),
        (
            "define void @f(ptr %p) {\n  atomicrmw add ptr %p, i32 1 seq_cst\n  ret void\n}",
            "k.ll:2: the LLVM instruction 'atomicrmw' is not supported",
        ),
        (
            "define i32 @f() {\n  %x = add i32 %y, 1\n  %y = add i32 %x, 1\n  ret i32 %y\n}",
            "k.ll: invalid LLVM IR input: Instruction does not dominate all uses!",
        ),
    ],
)
def test_refusals(text, expected):
    assert message(text, name="k.ll") == expected


@pytest.mark.parametrize("name", ["k.ll", "K.LL"])
def test_what_nothing_has_set_is_zero(name):
    text = """
        define i32 @f(i32 %n) {
          %sum = alloca i32
          %table = alloca [4 x i32]
          %at = getelementptr i32, ptr %table, i32 %n
          store i32 7, ptr %table
          %a = load i32, ptr %sum
          %b = load i32, ptr %at
          %c = add i32 %a, %b
          %d = xor i32 undef, 40
          %e = add i32 %c, %d
          ret i32 %e
        }"""
    assert [result(text, [n], name=name)["return"] for n in (0, 3)] == [47, 40]
