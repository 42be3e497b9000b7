"""Counts the files of upstream's lit tests whose `RUN` lines `neura opt` and `neura interpret` accept.

A file is accepted if each command of upstream's tools in it succeeds here. `CHECK` lines are not compared,
since our output is not the same text. LLVM's tools and torch-mlir prepare the inputs.
"""

import argparse
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

from neura import cli

OURS = {"mlir-neura-opt": "opt", "neura-compiler": "opt", "neura-interpreter": "interpret"}
LLVM_TOOLS = ("clang", "clang++", "llvm-extract", "mlir-translate", "mlir-opt")
OUT_OF_SCOPE = {
    "needs taskflow": r"taskflow|-to-task\b|neura\.kernel",
    "needs steering": r"--transform-to-steer-control",
}


def commands_in(test: Path) -> Iterator[list[str]]:
    """Those that run one of upstream's tools or prepare its input, without pipes and redirections."""
    places = {"%s": test, "%S": test.parent, "%t": test.with_suffix(".tmp")}
    lines = "\n".join(re.findall(r"RUN:(.*)", test.read_text(encoding="utf-8")))
    for command in re.split(r"\n|&&", re.sub(r"\\\s*\n", " ", lines)):
        words = shlex.split(re.split(r"\||\s2?>", command)[0])
        words = [re.sub("%[sSt]", lambda at: str(places[at[0]]), word) for word in words]
        is_native = "clang" in "".join(words[:1]) and "-emit-llvm" not in words
        if words and words[0] in (*OURS, *LLVM_TOOLS, "python3", "mkdir", "cp", "cd") and not is_native:
            yield words


def fault_of(arguments: list[str]) -> str | None:
    """Runs `neura` in this process."""
    said = io.StringIO()
    with patch("sys.argv", ["neura", *arguments]), redirect_stdout(io.StringIO()), redirect_stderr(said):
        try:
            cli.main()
        except SystemExit as end:
            if end.code:
                return said.getvalue().rpartition("error: ")[2].strip()
        except Exception as crash:
            return f"crashed: {crash!r}"
    return None


def outcome(test: Path) -> tuple[str, str]:
    commands = list(commands_in(test))
    with chdir(test.parent):
        for tool, *arguments in commands:
            if tool in OURS:
                if (fault := fault_of([OURS[tool], *arguments])) is not None:
                    return _lack(test, commands) or "refused", fault
            elif tool == "cd":
                os.chdir(arguments[0])
            elif tool == "python3" and (lack := _lack(test, commands)):
                return lack, "its input was not generated"
            elif (done := subprocess.run([tool, *arguments], capture_output=True, text=True)).returncode:
                return "not run", f"{tool}: {done.stderr.strip()}"
    return "accepted", ""


def _lack(test: Path, commands: list[list[str]]) -> str | None:
    flags = " ".join(word for words in commands for word in words if word.startswith("--"))
    code = re.sub("//.*", "", test.read_text(encoding="utf-8"))
    return next((lack for lack, sign in OUT_OF_SCOPE.items() if re.search(sign, flags + code)), None)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path, nargs="?", help="of coredac/neura, with its submodules")
    parser.add_argument("--only", default="", metavar="PATTERN", help="such as e2e/")
    arguments = parser.parse_args()
    if not arguments.clone or not (arguments.clone / "test").is_dir():
        print("not run: give the path of a clone of coredac/neura")
        return 1
    if missing := [tool for tool in LLVM_TOOLS if not shutil.which(tool)]:
        print(f"not run: needs LLVM 20's {', '.join(missing)} on PATH")
        return 1
    if subprocess.run(["python3", "-c", "import torch, torch_mlir"], capture_output=True).returncode:
        print("not run: needs a python3 with PyTorch and torch-mlir on PATH")
        return 1
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(shutil.copytree(arguments.clone / "test", Path(scratch, "test")))  # tests write files
        for test in sorted(root.rglob("*.mlir")):
            name = str(test.relative_to(root))
            if re.search(arguments.only, name) and any(commands_in(test)):
                status, cause = outcome(test)
                counts[status] += 1
                if cause:
                    cause = cause.replace(f"{test.parent}/", "").partition("\n")[0]
                    print(f"{status:15} {name}: {cause[:160]}", flush=True)
    print(f"of {counts.total()} files: {', '.join(f'{n} {status}' for status, n in counts.most_common())}")
    return int(not counts or counts["refused"] + counts["not run"] > 0)


if __name__ == "__main__":
    sys.exit(main())
