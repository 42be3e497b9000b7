"""Writing into a user's folder: only over what we wrote, and whole or not at all."""

import hashlib
import json
import signal
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from userfiles.errors import InputError

MANIFEST = ".neura-dse.json"
"""For each command that wrote in a folder, its files with the hashes of what it put there."""
_Written = dict[str, list[str]]


def write_files(folder: Path, files: Mapping[str, str | bytes], command: str) -> None:
    """Replaces all that `command` wrote in the folder before with these files, named relative to it.

    Raises `InputError`, with nothing changed, if that would lose a file that the user made or edited.
    """
    folder = folder.expanduser()
    contents = {name: data.encode() if isinstance(data, str) else data for name, data in files.items()}
    hashes = {name: [hashlib.sha256(data).hexdigest()] for name, data in contents.items()}
    try:
        manifest = _read_manifest(folder)
        earlier = manifest.get(command, {})
        known = {name: earlier.get(name, []) + hashes.get(name, []) for name in earlier | hashes}
        for name, allowed in known.items():
            _check(folder, name, allowed)
        # A file of the user's that happens to equal ours stays the user's.
        ours = {name: hashes[name] for name in hashes if name in earlier or not (folder / name).exists()}
        contents = {name: contents[name] for name in ours}
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder, prefix=".writing-") as staging:
            # The first manifest covers both versions, so that even a killed run leaves only known files.
            both = {name: known[name] for name in earlier | ours}
            first, last = (json.dumps(manifest | {command: each}, indent=1).encode() for each in (both, ours))
            steps = [(MANIFEST, first), *contents.items(), (MANIFEST, last)]
            for number, (_, data) in enumerate(steps):
                Path(staging, str(number)).write_bytes(data)
            with _uninterrupted():
                for name in earlier.keys() - ours.keys():
                    _remove(folder, name)
                for number, (name, _) in enumerate(steps):
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    Path(staging, str(number)).replace(folder / name)
    except OSError as error:
        raise InputError(f"{folder}: cannot write: {error.strerror}") from None


def check_files(folder: Path, names: Iterable[str], command: str) -> None:
    """Before long work: raises `InputError` if a file of the user's has one of these names."""
    earlier = _read_manifest(folder).get(command, {})
    for name in names:
        _check(folder, name, earlier.get(name, []))


def refuse_to_overwrite(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path}: exists already; move it away, or write elsewhere")


def _read_manifest(folder: Path) -> dict[str, _Written]:
    if not (path := folder / MANIFEST).exists():
        return {}
    try:
        return {
            command: {name: list(hashes) for name, hashes in files.items()}
            for command, files in json.loads(path.read_bytes()).items()
        }
    except (ValueError, TypeError, AttributeError):
        raise InputError(f"{path}: is damaged; move it away, or write elsewhere") from None


def _check(folder: Path, name: str, allowed: list[str]) -> None:
    path = folder / name
    if not path.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{path}: leads out of {folder}; move it away, or write elsewhere")
    for parent in Path(name).parents[:-1]:
        if not (folder / parent).is_dir():
            refuse_to_overwrite(folder / parent)
    if path.exists() and not (path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() in allowed):
        raise InputError(
            f"{path}: was not written by this command, or was edited; move it away, or write elsewhere"
        )


def _remove(folder: Path, name: str) -> None:
    (folder / name).unlink(missing_ok=True)
    with suppress(OSError):  # at the first folder that still holds something
        for parent in Path(name).parents[:-1]:
            (folder / parent).rmdir()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ctrl-C and its kin take effect when the block is over."""
    received: list[int] = []
    with ExitStack() as stack:
        with suppress(ValueError):  # only the main thread has handlers
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                before = signal.signal(number, lambda number, _: received.append(number))
                stack.callback(signal.signal, number, before or signal.SIG_DFL)
        yield
    if received:
        signal.raise_signal(received[0])
