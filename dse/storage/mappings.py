"""A row's mapping as data: each phase's graph as MLIR text, and all else as JSON.

Texts are named by their hash, so rows share the source, the constant data and each graph that they map alike.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from arch_space.spec import Array
from dse.version import digest
from neura.codegen.program import Executable, Layout
from neura.flow.outcome import MappedPhase, Outcome, link
from neura.ir import Global, Interface
from neura.ir.records import dtype_text, parse_dtype
from neura.ir.sequence import command_fields, command_from
from neura.mapping.bounds import bounds
from neura.mapping.graph import Graph
from neura.mapping.result import Hop, Mapping, MapResult
from neura.mlir.write import function_text

Json = dict[str, Any]
_RESULT_FIELDS = ("length", "optimal", "limit", "limit_detail")


class StoredMapping(NamedTuple):
    phases: tuple[MappedPhase, ...]
    executable: Executable
    source: str
    tolerance: float
    """How far floats may be from the native ones."""


class _Text(NamedTuple):
    id: str
    text: str


def mapping_texts(outcome: Outcome, tolerance: float) -> dict[str, str]:
    """By id. The first names the others. Empty if the flow found no mapping."""
    if (executable := outcome.executable) is None:
        return {}
    interface, layout = executable.interface, executable.layout
    source, buffers = _named(outcome.kernel.source_text), _globals_text(tuple(interface.globals.items()))
    graphs = [_graph_text(phase.graph) for phase in outcome.phases]
    record = {
        "name": interface.name,
        "returns": None if interface.returns is None else dtype_text(interface.returns),
        "tolerance": tolerance,
        "source": source.id,
        "globals": buffers.id,
        "phases": [
            {
                "graph": graph.id,
                **vars(mapped.mapping),
                **{name: getattr(mapped, name) for name in _RESULT_FIELDS},
            }
            for graph, (_, mapped) in zip(graphs, outcome.phases, strict=True)
        ],
        "homes": executable.homes,
        "sequence": [command_fields(command) for command in executable.sequence],
        "buffers": [(key, address, key in layout.remote) for key, address in layout.addresses.items()],
    }
    return dict([_named(json.dumps(record, separators=(",", ":"), default=int)), source, buffers, *graphs])


def read_mapping(ids: Sequence[str], texts: dict[str, str], array: Array, mapper: str) -> StoredMapping:
    record = json.loads(texts[ids[0]])
    buffers = _globals(texts[record["globals"]])
    graphs = [_graph(texts[phase["graph"]], texts[record["globals"]]) for phase in record["phases"]]
    phases = tuple(
        MappedPhase(graph, _result(phase, graph, array, mapper))
        for graph, phase in zip(graphs, record["phases"], strict=True)
    )
    returns = record["returns"] and parse_dtype(record["returns"])
    interface = Interface(record["name"], graphs[0].function.params, returns, buffers)
    layout = Layout(
        {key: address for key, address, _ in record["buffers"]},
        frozenset(key for key, _, is_remote in record["buffers"] if is_remote),
    )
    sequence = tuple(map(command_from, record["sequence"]))
    executable = link(interface, array, phases, tuple(record["homes"]), sequence, layout)
    return StoredMapping(phases, executable, texts[record["source"]], record["tolerance"])


@lru_cache(maxsize=64)
def _named(text: str) -> _Text:
    return _Text(digest(text), text)


@lru_cache(maxsize=1024)
def _graph_text(graph: Graph) -> _Text:
    """Without the contents of its globals, which are stored once for all graphs."""
    blank = {name: replace(one, data=bytes(len(one.data))) for name, one in graph.function.globals.items()}
    return _named(function_text(replace(graph.function, globals=blank)))


@lru_cache(maxsize=256)
def _graph(text: str, globals_text: str) -> Graph:
    from neura.mlir.lowering import lowered_function  # xDSL is slow to import
    from neura.mlir.module import parse_module

    module = parse_module(text, "a stored graph")
    function = lowered_function(module, module.candidates()[0])
    function.globals = {name: _globals(globals_text)[name] for name in function.globals}
    return Graph.of(function)


@lru_cache(maxsize=64)
def _globals_text(buffers: tuple[tuple[str, Global], ...]) -> _Text:
    fields = {
        name: vars(one)
        | {"dtype": dtype_text(one.dtype), "data": one.data.rstrip(b"\0").hex(), "bytes": len(one.data)}
        for name, one in buffers
    }
    return _named(json.dumps(fields))


@lru_cache(maxsize=16)
def _globals(text: str) -> dict[str, Global]:
    return {name: _global(fields) for name, fields in json.loads(text).items()}


def _global(fields: Json) -> Global:
    data = bytes.fromhex(fields.pop("data")).ljust(fields.pop("bytes"), b"\0")
    return Global(data, parse_dtype(fields.pop("dtype")), **fields)


def _result(phase: Json, graph: Graph, array: Array, mapper: str) -> MapResult:
    routes = tuple(tuple(Hop(*hop) for hop in route) for route in phase["routes"])
    mapping = Mapping(phase["ii"], tuple(phase["tiles"]), tuple(phase["times"]), routes)
    figures = {name: phase[name] for name in _RESULT_FIELDS}
    return MapResult(mapping, bounds(graph, array), mapper, work=0, seconds=0, **figures)
