"""A quick sample. benchmarks/random_programs.py runs thousands."""

import re

import pytest
from support.agreement import ROOMY_ARRAYS, disagreements, write_kernel
from support.random_programs import random_program

from neura.execution import sequencer


@pytest.mark.parametrize("seed", range(18))
def test_every_machine_agrees_with_native_code_under_every_setting(tmp_path, seed):
    program = random_program(seed)
    array = ROOMY_ARRAYS[seed % len(ROOMY_ARRAYS)]
    assert disagreements(write_kernel(tmp_path, *program), array) == {}, program.source


def test_a_rewritten_nest_may_have_a_block_that_nothing_reaches(tmp_path):
    assert disagreements(write_kernel(tmp_path, *random_program(1020)), settings=["full"]) == {}


def test_a_faulty_machine_is_noticed(tmp_path, monkeypatch):
    def wire_with_every_constant_changed(*arguments):
        wiring = wire(*arguments)
        wiring.core.words[:] ^= 1
        return wiring

    wire = sequencer.wire
    monkeypatch.setattr(sequencer, "wire", wire_with_every_constant_changed)
    assert list(disagreements(write_kernel(tmp_path, *random_program(1)), settings=["baseline"])) == [
        "baseline"
    ]


def test_a_seed_gives_one_program_and_the_seeds_cover_the_language():
    assert random_program(7) == random_program(7)
    sources = "".join(random_program(seed).source for seed in range(100))
    features = [
        r"while \(",
        "do {",
        "break;",
        "continue;",
        "goto top",
        "switch",
        r"i\d -= 3",
        r"< i\d;",
        "sqrt",
    ]
    features += [
        r"< 32 \? b\[",
        r"> 0 \? .* / ",
        r"p\[",
        r"local\[",
        r"kept\[i",
        r"int8_t \*a",
        r"uint64_t \*b",
    ]
    assert [feature for feature in features if not re.search(feature, sources)] == []
