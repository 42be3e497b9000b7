"""Where a block's pipeline registers stand. Synthesis does not retime, so they must balance the stages.

Delays here are rough, in picoseconds on ASAP7. They only place registers: the clock comes from a technology.
"""

from collections.abc import Sequence
from itertools import accumulate, combinations, zip_longest

from arch_space.datapath import UnitBlock

ADD, SHIFT, COUNT_ZEROS, SELECT = 220, 230, 200, 70
"""The delays of common steps."""
BEFORE_OPERANDS, AFTER_RESULT = 330, 150
"""The first and last stages share their cycles with the tile's instruction decoding and crossbar."""
_DIGIT = _ROUND = ADD + SELECT
_FLOAT_ADDER = (ADD + SELECT, SHIFT, ADD + SELECT, COUNT_ZEROS, SHIFT, _ROUND)


def multiplier_delay(bits: int) -> int:
    """Of an adder tree and the adder after it. It is one step, since it fits a cycle of the tile."""
    return 130 * bits.bit_length()


def precision(float_bits: int) -> int:
    return 24 if float_bits == 32 else 53


def step_delays(block: UnitBlock) -> tuple[int, ...]:
    """The steps of an unrolled block in `neura.rtl.units`, for those who need no RTL."""
    digits = precision(block.float_bits) + 2
    return {
        "alu": (SELECT + ADD, 2 * SELECT),
        "multiplier": (SELECT, multiplier_delay(block.word_bits), 2 * SELECT),
        "divider": (ADD + SELECT, *[_DIGIT] * block.word_bits, ADD + 2 * SELECT),
        "float_arithmetic": _float_steps(block),
        "float_divider": (
            SELECT + COUNT_ZEROS,
            SHIFT + SELECT,
            *[_DIGIT] * digits,
            ADD,
            SHIFT + SELECT,
            _ROUND,
        ),
        "float_comparator": (ADD + 2 * SELECT,),
        "float_converter": (ADD + SELECT, COUNT_ZEROS, SHIFT, _ROUND),
        "dot_product": (SELECT, multiplier_delay(16), SELECT),
        "packed_alu": (ADD, 2 * SELECT),
    }[block.kind]


def _float_steps(block: UnitBlock) -> tuple[int, ...]:
    """A product and a first sum go side by side, and the last sum follows them."""
    product = (SELECT, multiplier_delay(precision(block.float_bits)), SHIFT + SELECT, _ROUND)
    firsts = product * bool(block.units & {"fmul", "fmul_fadd"}), _FLOAT_ADDER * ("fadd_fadd" in block.units)
    return *map(max, zip_longest(*firsts, fillvalue=0)), *_FLOAT_ADDER * (block.units != {"fmul"})


def balanced_stages(delays: Sequence[int], cycles: int) -> list[int]:
    """A stage for each step and one for the result, with the slowest stage as quick as it can be.

    This is the linear partition problem. Registers that would gain nothing go last, where one word is live.
    """
    steps = [*delays, AFTER_RESULT]
    spans = {end - start for start, end in combinations([0, *accumulate(steps)], 2)}
    fillings = (_filled(steps, limit) for limit in sorted(spans) if limit >= max(steps))
    stages = next(stages for stages in fillings if stages[-1] < cycles)
    return [*stages[:-1], cycles - 1]


def _filled(delays: Sequence[int], limit: int) -> list[int]:
    stages, stage, used = [], 0, 0
    for delay in delays:
        stage, used = (stage, used + delay) if used + delay <= limit else (stage + 1, delay)
        stages.append(stage)
    return stages
