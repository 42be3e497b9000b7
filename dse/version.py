"""Which code made a result."""

import hashlib
import socket
from functools import cache
from importlib import metadata
from pathlib import Path

DISTRIBUTION = "neura-dse"
_TOOLS = ("ziglang", "llvmlite", "numba", "numpy", "optuna", "pyarrow", "ray")
_ROOT = Path(__file__).resolve().parents[1]


def digest(*parts: object) -> str:
    """A short hash of values whose `repr` is the same in every process."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in (DISTRIBUTION, *_TOOLS)}


@cache
def compiler_version() -> str:
    """The release, and a hash of the code that decides a row: a checkout changes without a new release."""
    files = [
        path for package in ("userfiles", "arch_space", "neura") for path in (_ROOT / package).rglob("*.py")
    ]
    files += [*(_ROOT / "dse/experiment").glob("*.py"), _ROOT / "dse/runtime/jobs.py"]
    sources = sorted((path.relative_to(_ROOT).parts, path) for path in files)
    texts = [path.read_text(encoding="utf-8") for parts, path in sources if "cli" not in parts]
    tools = [metadata.version(name).split(".")[:2] for name in ("ziglang", "llvmlite")]
    return f"{metadata.version(DISTRIBUTION)}+{digest(texts, tools)[:8]}"


@cache
def installation() -> tuple[str, str]:
    """Where this code is, and its version."""
    return f"{socket.gethostname()}:{_ROOT}", compiler_version()
