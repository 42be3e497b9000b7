"""Seeded kernels that spell a loop in every way that C allows, with inputs that include the edge cases."""

import random

SIZE = 96
MIDDLE = 40
INDEX_TYPES = ("int", "int", "int", "long", "unsigned", "unsigned long", "short", "unsigned char")


def loop_program(seed):
    """The source, and several sets of arguments."""
    rng = random.Random(seed)
    body = "".join(_loop(rng, [], rng.choice([1, 1, 2, 2, 3])) for _ in range(rng.choice([1, 1, 2])))
    size = rng.choice([str(SIZE), str(SIZE), ""])
    source = (
        f"int kernel(int n, int m, unsigned u, int a[{size}], int b[{size}], float f[{size}]) {{\n"
        f"int s = 1, t = m; float r = 0;\n{body}f[0] = r; return s ^ t;\n}}\n"
    )
    bounds = [(7, 5, 6), (0, 0, 0), (1, 1, 1), (-2, 3, 2), (4, -1, 9), (2, 9, 3)]
    return source, [
        [*some, *([rng.randint(-9, 9) for _ in range(SIZE)] for _ in range(3))] for some in bounds
    ]


def _loop(rng, outer, depth):
    i, type = "ijk"[len(outer)], rng.choice(INDEX_TYPES)
    inside = _body(rng, [*outer, i], depth - 1)
    # Negative bounds would wrap in an unsigned type.
    runtime = ["u", "(n < 0 ? 0 : n)"] if "unsigned" in type else ["n", "m", "(int)u", "n - 1", "m + 1"]
    runtime += [f"(int){name}" for name in outer if "unsigned" not in type]
    low = rng.choice(["0", "0", "0", "1", "2", rng.choice(runtime)])
    high = rng.choice([str(rng.randint(1, 9)), rng.choice(runtime)])
    step = rng.choice([1, 1, 1, 2, 3])
    return rng.choice(
        [
            *[f"for ({type} {i} = {low}; {i} < {high}; {i} += {step}) {{\n{inside}}}\n"] * 4,
            f"for ({type} {i} = {low}; {i} <= {high}; {i} += {step}) {{\n{inside}}}\n",
            f"for (int {i} = {high}; {i} > (int){low}; {i} -= {step}) {{\n{inside}}}\n",
            f"for (long {i} = {high}; {i} >= (long){low}; {i} -= {step}) {{\n{inside}}}\n",
            f"for (unsigned {i} = u; {i}--;) {{\n{inside}}}\n",
            f"for (unsigned long {i} = 0; {i} != u; {i}++) {{\n{inside}}}\n",
            f"{{ {type} {i} = {low}; do {{\n{inside}}} while (({i} += {step}) < {high}); }}\n",
            f"for (int *p{i} = a + {MIDDLE}; p{i} < a + {MIDDLE} + {high}; p{i} += {step}) "
            f"{{ int {i} = p{i} - a - {MIDDLE}; *p{i} += 1;\n{inside}}}\n",
        ]
    )


def _body(rng, indices, depth):
    parts = [_statement(rng, indices) for _ in range(rng.randint(not depth, 2))]
    for _ in range(rng.choice([1, 1, 1, 2]) if depth else 0):
        inner = _loop(rng, indices, depth)
        guard = rng.choice(["", "", "", "if (m > 2) ", f"if ({_element(rng, indices)} > 0) "])
        parts.insert(rng.randint(0, len(parts)), guard + inner)
    return "".join(parts)


def _element(rng, indices, buffers="aab"):
    terms = [f"{rng.choice(['+', '+', '+', '-'])} (int){i}" for i in indices[-2:] if rng.random() < 0.8]
    return f"{rng.choice(buffers)}[{MIDDLE + rng.randint(-2, 2)} {' '.join(terms)}]"


def _statement(rng, indices):
    x, y, z = (_element(rng, indices) for _ in range(3))
    window = f"(int){indices[-1]} + {MIDDLE}"
    return rng.choice(
        [
            f"{x} = ({y} + {z}) & 63;\n",
            f"{x} = ({x} ^ s) & 31;\n",
            f"s += {x} * {y};\n",
            f"s -= {x};\n",
            f"t ^= {x} + (int){indices[-1]};\n",
            f"if ({x} > t) t = {x};\n",
            f"if ({x} > 0) s += 3;\n",
            f"if ({x} < {y}) {z} = t++ & 15;\n",
            f"if ({x}) s += {y} / {x};\n",
            f"if ({x} == 7) break;\n",
            f"if ({x} == -9) return s;\n",
            f"r += {_element(rng, indices, 'f')} * 0.3f;\n",
            f"if ({x} > 0) r -= {_element(rng, indices, 'f')};\n",
            f"f[{window}] = b[{window} - 1] + b[{window}] + b[{window} + 1];\n",
        ]
    )
