"""Follows the tutorial as a new user: from a wheel and from a git URL, each with and without the extras.

It installs the committed project. Without the extras, a command that needs one must say how to get it.
"""

import re
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import onnx

ROOT = Path(__file__).resolve().parents[1]
UV = [sys.executable, "-m", "uv", "--quiet"]
TARGET_SECONDS = 180
"""For the tutorial as far as the report, with nothing cached."""
MODEL = """<ir_version: 9, opset_import: ["" : 18]>
twice (float[1, 8] x) => (float[1, 8] y) { s = Add(x, x) y = Relu(s) }"""
FURTHER = ["neura run twice.onnx", "dse run quickstart"]
NEEDS = {"--rtl": "rtl", ".onnx": "models"}


def tutorial() -> list[str]:
    blocks = re.findall(r"^```sh\n(.*?)^```", (ROOT / "docs/tutorial.md").read_text("utf-8"), re.S | re.M)
    return re.findall(r"^.*<<'EOF'\n[\s\S]*?^EOF$|^.+$", "".join(blocks), re.M)


def follow(requirement: str, has_extras: bool, folder: Path) -> bool:
    subprocess.run([*UV, "venv", "--python", sys.executable, folder / "venv"], check=True)
    subprocess.run([*UV, "pip", "install", "--python", folder / "venv", requirement], check=True)
    onnx.save(onnx.parser.parse_model(MODEL), folder / "twice.onnx")
    environment = {"PATH": f"{folder / 'venv/bin'}:/usr/bin:/bin", "HOME": str(folder), "LANG": "C.UTF-8"}
    start, is_right = time.perf_counter(), True
    for command in (*tutorial(), *FURTHER):
        before = time.perf_counter()
        done = subprocess.run(
            ["bash", "-c", command], cwd=folder, env=environment, capture_output=True, text=True
        )
        lacks = (
            None if has_extras else next((extra for sign, extra in NEEDS.items() if sign in command), None)
        )
        behaves = done.returncode == 2 and f"[{lacks}]" in done.stderr if lacks else done.returncode == 0
        is_right &= behaves
        print(f"{time.perf_counter() - before:6.1f} s  {command.splitlines()[0]}", flush=True)
        if lacks or not behaves:
            print(f"          {'' if behaves else 'FAILED: '}{done.stderr.strip()}")
        if command.startswith("dse report"):
            print(f"{(taken := time.perf_counter() - start):6.1f} s  so far (target: {TARGET_SECONDS} s)")
            is_right &= taken <= TARGET_SECONDS
    return is_right


def main() -> int:
    met = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(["git", "clone", "--quiet", ROOT, folder / "clone"], check=True)
        subprocess.run([*UV, "build", "--out-dir", folder, folder / "clone"], check=True)
        sources = {"wheel": next(folder.glob("*.whl")).as_uri(), "git": f"git+{(folder / 'clone').as_uri()}"}
        for source, extras in product(sources, ("", "[rtl,models]")):
            print(f"\n{source}{extras}", flush=True)
            met.append(follow(f"neura-dse{extras} @ {sources[source]}", bool(extras), folder / str(len(met))))
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
