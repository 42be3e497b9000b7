"""The DMA engine and the DRAM behind it, one clock at a time. `rtl.dma` is the same state machine."""

from typing import Any, NamedTuple

import numpy as np

from arch_space.command_format import DMA_QUEUE, WINDOW, WINDOW_BYTES
from arch_space.instruction_format import ArrayFormat
from neura.execution.image import Image
from neura.execution.intrinsics import read_word
from neura.execution.memory import PADDING
from neura.ir.words import signed
from neura.jit import inline

_FETCHING, _FETCHED, _OPENING, _MOVING, _CLOSING = range(5)
_LIMITS = "word lanes banks bandwidth latency"
_REGISTERS = "state head unfinished position served remote local debt faulted"


def _record(names: str) -> np.dtype:
    return np.dtype([(name, np.int64) for name in names.split()])


class Dma(NamedTuple):
    engine: np.ndarray
    """One record. DRAM is ready while its `debt` of bytes is less than a cycle's bandwidth."""
    queue: np.ndarray
    window: np.ndarray
    scratchpad: np.ndarray
    dram: np.ndarray
    moved: np.ndarray
    """Bytes, by the phase that ran last before their transfer was queued."""

    @staticmethod
    def of(formats: ArrayFormat, image: Image, phases: int) -> "Dma":
        array, engine = formats.array, np.zeros(1, _record(f"{_LIMITS} {_REGISTERS}"))
        limits = (
            formats.word_bytes,
            formats.dma_lanes,
            array.banks or 0,
            array.dram_bandwidth,
            array.dram_latency,
        )
        engine[_LIMITS.split()] = limits
        queue = np.zeros(DMA_QUEUE, _record("to_dram remote local window phase"))
        window, moved = np.zeros(len(WINDOW), np.int64), np.zeros(phases, np.int64)
        return Dma(engine, queue, window, image.scratchpad, image.dram, moved)

    def push(self, command: dict[str, int]) -> None:
        engine = self.engine[0]
        tail = (engine["head"] + engine["unfinished"]) % DMA_QUEUE
        self.queue[tail] = tuple(command[name] for name in self.queue.dtype.names or ())
        engine["unfinished"] += 1


@inline
def tick(dma: Dma, demand: np.ndarray, clock: int) -> None:
    """A bank is free if the array has asked it for no more words, in `demand`, than `clock`."""
    engine, transfer, window = dma.engine[0], dma.queue[dma.engine[0].head], dma.window
    debt = engine.debt
    if engine.state == _FETCHING:
        engine.position += engine.word * _is_free(engine, transfer.window + engine.position, demand, clock)
        if engine.position == WINDOW_BYTES:
            engine.state, engine.position = _FETCHED, 0
    elif engine.state == _FETCHED:
        for field in range(len(window)):
            window[field] = signed(read_word(dma.scratchpad, transfer.window + 4 * field), 32)
        engine.state = _OPENING
    elif engine.state == _OPENING:
        engine.remote, engine.local = transfer.remote + window[0], transfer.local + window[1]
        engine.state = _MOVING if window[2] > 0 and window[3] > 0 else _CLOSING
        debt = 0 if transfer.to_dram else (engine.latency + 1) * engine.bandwidth  # writes are posted
    elif engine.state == _CLOSING:
        engine.state, engine.head = _FETCHING, (engine.head + 1) % DMA_QUEUE
        engine.unfinished -= 1
    elif debt < engine.bandwidth and _move_beat(dma, transfer.to_dram, demand, clock):
        debt += engine.lanes * engine.word
        _next_beat(engine, window)
    engine.debt = max(0, debt - engine.bandwidth)


@inline
def _is_free(engine: Any, address: int, demand: np.ndarray, clock: int) -> bool:
    return engine.banks == 0 or demand[address // engine.word % engine.banks] <= clock


@inline
def _move_beat(dma: Dma, to_dram: int, demand: np.ndarray, clock: int) -> bool:
    """Each lane moves its word once its bank is free. True when all have."""
    engine, length, complete = dma.engine[0], dma.window[2], True
    local, remote = engine.local, engine.remote
    inside = local + length <= len(dma.scratchpad) - PADDING and remote + length <= len(dma.dram) - PADDING
    if not inside or local < 0 or remote < 0 or (local - remote) % engine.word:
        engine.faulted = True
        return True
    for lane in range(engine.lanes):
        first = engine.position + lane * engine.word - local % engine.word
        if first >= length or engine.served >> lane & 1:
            continue
        if not _is_free(engine, local + first, demand, clock):
            complete = False
            continue
        engine.served |= 1 << lane
        for byte in range(max(first, 0), min(first + engine.word, length)):
            if to_dram:
                dma.dram[remote + byte] = dma.scratchpad[local + byte]
            else:
                dma.scratchpad[local + byte] = dma.dram[remote + byte]
            dma.moved[dma.queue[engine.head].phase] += 1
    return complete


@inline
def _next_beat(engine: Any, window: np.ndarray) -> None:
    engine.served = 0
    engine.position += engine.lanes * engine.word
    if engine.faulted or engine.position >= engine.local % engine.word + window[2]:
        engine.position = 0
        engine.remote += window[4]
        engine.local += window[5]
        window[3] -= 1
        if engine.faulted or window[3] == 0:
            engine.state = _CLOSING
