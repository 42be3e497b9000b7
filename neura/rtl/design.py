"""An array's Verilog, a file for each module. It does not depend on any kernel."""

import json
from importlib.util import find_spec
from pathlib import Path

import arch_space
from arch_space.files import array_yaml
from arch_space.spec import Array
from neura import ir
from neura.rtl.cache import cached
from userfiles.errors import InputError

MAX_SCRATCHPAD_BYTES = 256 << 20
MAX_TILES = 256


def check_installed() -> None:
    if not (find_spec("amaranth") and find_spec("pyosys")):
        raise InputError("RTL needs Amaranth and Yosys: install them with `pip install 'neura-dse[rtl]'`")


def check_buildable(array: Array) -> None:
    check_installed()
    if (array.memory_bytes or 0) > MAX_SCRATCHPAD_BYTES:
        raise InputError(f"RTL is written for scratchpads of up to {MAX_SCRATCHPAD_BYTES >> 20} MB")
    if len(array.tiles) > MAX_TILES:
        raise InputError(f"RTL is written for arrays of up to {MAX_TILES} tiles")


def array_verilog(array: Array) -> dict[str, str]:
    """By file name."""
    check_buildable(array)
    folders = [Path(file).parent for file in (__file__, arch_space.__file__, ir.__file__)]
    sources = [path for folder in folders for path in folder.rglob("*.py")]
    return dict(json.loads(cached(array_yaml(array), sources, lambda: _elaborated(array))))


def _elaborated(array: Array) -> bytes:
    from neura.rtl.array import Cgra
    from neura.rtl.verilog import verilog_modules

    top = Cgra(array)
    modules = verilog_modules(top, "cgra", top.memories)
    return json.dumps({f"{name}.v": text for name, text in modules.items()}).encode()
