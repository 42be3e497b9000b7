"""An array's Verilog, a file for each module. It does not depend on any kernel."""

import hashlib
import json
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock

import arch_space
from arch_space.spec import Array
from neura import ir
from userfiles.errors import InputError
from userfiles.folders import cache_folder

MAX_SCRATCHPAD_BYTES = 256 << 20
MAX_TILES = 256


def check_buildable(array: Array) -> None:
    if not (find_spec("amaranth") and find_spec("pyosys")):
        raise InputError("RTL needs Amaranth and Yosys: install them with `pip install 'neura-dse[rtl]'`")
    if (array.memory_bytes or 0) > MAX_SCRATCHPAD_BYTES:
        raise InputError(f"RTL is written for scratchpads of up to {MAX_SCRATCHPAD_BYTES >> 20} MB")
    if len(array.tiles) > MAX_TILES:
        raise InputError(f"RTL is written for arrays of up to {MAX_TILES} tiles")


def array_verilog(array: Array) -> dict[str, str]:
    """By file name. Kept in the user's cache, since elaborating takes longer than running a kernel."""
    check_buildable(array)
    folders = [Path(file).parent for file in (__file__, arch_space.__file__, ir.__file__)]
    sources = [path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py"))]
    tiles = [(tile.x, tile.y, sorted(tile.units), tile.registers) for tile in array.tiles]
    key = repr((vars(array) | {"tiles": tiles}, sources, version("amaranth"), version("pyosys")))
    path = cache_folder() / "rtl" / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            path.with_suffix(".new").write_text(json.dumps(_elaborated(array)), encoding="utf-8")
            path.with_suffix(".new").replace(path)
    return dict(json.loads(path.read_bytes()))


def _elaborated(array: Array) -> dict[str, str]:
    from neura.rtl.array import Cgra
    from neura.rtl.verilog import verilog_modules

    top = Cgra(array)
    modules = verilog_modules(top, "cgra", top.memories)
    return {f"{name}.v": text for name, text in modules.items()}
