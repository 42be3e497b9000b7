"""Seeded affine nests: triangular bounds, shifted and transposed subscripts, reductions, run-time sizes."""

import random

from support.random_programs import Program

SIDE = 12
"""Of every array. An index is from 1 to `SIDE - 2`, so that a subscript may be one off it."""
OTHER_SIZES = [(0, 5), (1, 1), (2, 9), (7, 3)]
"""For `n` and `m`, beside those that a program is compiled for."""


def affine_program(seed):
    rng = random.Random(seed)
    writer = _NestWriter(rng)
    body = "".join(writer.loop([], rng.choice([2, 2, 3, 3])) for _ in range(rng.choice([1, 1, 2])))
    rows = rng.choice([SIDE, SIDE, SIDE, ""])
    shape = f"[{rows and rows * SIDE}]" if writer.is_flat else f"[{rows}][{SIDE}]"
    matrices = ", ".join(f"{writer.type} {name}{shape}" for name in "ABC")
    vectors = ", ".join(f"{writer.type} {name}[{rows}]" for name in "xy")
    source = f"void kernel(int n, int m, {matrices}, {vectors}) {{\n{body}}}\n"
    data = [[rng.randint(1, 9) for _ in range(count)] for count in [SIDE * SIDE] * 3 + [SIDE] * 2]
    return Program(source, [rng.randint(6, SIDE - 1), rng.randint(4, SIDE - 1), *data])


class _NestWriter:
    def __init__(self, rng):
        self.rng = rng
        self.type = rng.choice(["unsigned", "double"])
        self.is_flat = rng.random() < 0.3

    def loop(self, outer, depth, inside=None):
        rng, index = self.rng, "ijkl"[len(outer)]
        low, high = "1", rng.choice(["n", "n", "m", str(rng.randint(4, SIDE - 1))])
        if outer and rng.random() < 0.4:
            other = rng.choice(outer)
            low, high = rng.choice(
                [(other, high), (f"{other} + 1", high), ("1", other), ("1", f"{other} + 1")]
            )
        inside = inside or self.body([*outer, index], depth - 1)
        if rng.random() < 0.15:
            return f"for (int {index} = {high} - 1; {index} >= {low}; {index}--) {{\n{inside}}}\n"
        step = rng.choice([1] * 9 + [2])
        return f"for (int {index} = {low}; {index} < {high}; {index} += {step}) {{\n{inside}}}\n"

    def body(self, indices, depth):
        rng = self.rng
        if not depth:
            return "".join(self.statement(indices) for _ in range(rng.choice([1, 1, 2])))
        parts = [self.reduction(indices) if depth == 1 and rng.random() < 0.4 else self.loop(indices, depth)]
        for _ in range(rng.choice([0, 0, 1, 2])):
            extra = self.statement(indices) if rng.random() < 0.6 else self.loop(indices, 1)
            parts.insert(rng.randint(0, len(parts)), extra)
        return "".join(parts)

    def reduction(self, indices):
        inner, target = [*indices, "ijkl"[len(indices)]], self.element(indices)
        loop = self.loop(indices, 1, f"s += {self.element(inner)} * {self.element(inner, 'BCy')};\n")
        return f"{{ {self.type} s = {self.rng.choice(['0', target])};\n{loop}{target} = s / 16; }}\n"

    def statement(self, indices):
        rng, target = self.rng, self.element(indices, "AAABx")
        first, second = self.element(indices), self.element(indices, "BCCy")
        condition = f"{rng.choice(indices)} {rng.choice(['<', '!=', '=='])} {rng.choice([*indices, '3'])}"
        return rng.choice(
            [
                *[f"{target} += {first} * {second} / 64;\n", f"{target} = ({first} + {second}) / 2;\n"] * 2,
                f"{target} -= {second} * {self.element(indices, 'Cy')};\n",
                f"if ({first} > {second}) {target} = {second} + {rng.choice(indices)};\n",
                f"if ({condition}) {target} += {first};\n",
            ]
        )

    def element(self, indices, names="AABCxy"):
        rng = self.rng
        name = rng.choice(names)
        chosen = rng.sample(indices, 2) if len(indices) > 1 and rng.random() < 0.5 else (indices * 2)[-2:]
        subscripts = [f"{index}{rng.choice([''] * 6 + [' - 1', ' + 1'])}" for index in chosen]
        row, column = subscripts
        if name.islower():
            return f"{name}[{column}]"
        return f"{name}[{column} + {SIDE} * ({row})]" if self.is_flat else f"{name}[{row}][{column}]"
