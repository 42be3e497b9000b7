"""Seeded loops on 8- and 16-bit data, of which many can be vectorised and some only nearly."""

import random

from support.random_programs import Program

LENGTH = 48
RANGES = {"int8_t": (-128, 127), "uint8_t": (0, 255), "int16_t": (-32768, 32767), "uint16_t": (0, 65535)}


def narrow_program(seed):
    rng = random.Random(seed)
    bits = rng.choice([8, 8, 16])
    types = {name: f"{rng.choice(['', 'u'])}int{bits}_t" for name in "abc"}
    buffers = ", ".join(f"{type} {name}[{LENGTH}]" for name, type in types.items())
    loops = "".join(_loop(rng, types) for _ in range(rng.randint(1, 3)))
    body = f"  unsigned s = k;\n{loops}  return s;\n"
    source = f"#include <stdint.h>\nunsigned kernel({buffers}, int k) {{\n{body}}}\n"
    data = [[rng.randint(*RANGES[type]) for _ in range(LENGTH)] for type in types.values()]
    return Program(source, [*data, rng.randint(-100, 100)])


def _loop(rng, types):
    rows = rng.random() < 0.3
    index = "4 * j + i" if rows else "i"

    def element():
        return f"{rng.choice('abc')}[{index} + {rng.choice([0] * 12 + [4, 2, 1])}]"

    def operand():
        return rng.choice([element(), element(), element(), "k", str(rng.randint(-9, 99))])

    target, bound = rng.choice("abc"), rng.randint(1, 100)
    value = f"({operand()} {rng.choice('+-^&|')} {element()})"
    statements = [
        f"s {rng.choice('+-')}= (unsigned){element()} * {operand()};",
        f"{target}[{index}] = {value};",
        f"{{ {types[target]} v = {value}; {target}[{index}] = v {rng.choice('<>')} {bound} ? v : {bound}; }}",
    ]
    start = rng.choice([0, 0, 0, 4, 2])
    loop = f"for (int i = {start}; i < {rng.randint(start + 3, 32)}; i++)"
    around = "for (int j = 0; j < 3; j++) " * rows + rng.choice(["", "", "if (k & 1) "])
    return f"  {around}{loop} {{ {' '.join(rng.sample(statements, rng.choice([1, 1, 2])))} }}\n"
