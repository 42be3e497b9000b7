"""The kernels and experiments that come with the package."""

import re
import shutil
from pathlib import Path
from typing import NamedTuple

from userfiles.errors import InputError, unknown
from userfiles.outputs import refuse_to_overwrite

_PACKAGE = Path(__file__).parents[1]
# A wheel holds them inside the package, and a checkout beside it.
EXPERIMENTS = (
    _PACKAGE / "experiments" if (_PACKAGE / "experiments").is_dir() else _PACKAGE.parent / "experiments"
)


class Item(NamedTuple):
    summary: str
    files: tuple[Path, ...]


def kernels() -> dict[str, Item]:
    from neura.kernels import MODELS, bundled, names

    items = {name: Item(summary, (bundled(name).path,)) for name, summary in MODELS.items()}
    for name, source in ((name, bundled(name)) for name in names()):
        comment = re.search(r"(?://|/\*)\s*(.*?)\s*(?:\*/|\n)", source.path.read_text(encoding="utf-8"))
        items[name] = Item(comment[1] if comment else "", tuple(filter(None, (source.path, source.inputs))))
    return dict(sorted(items.items()))


def experiments() -> dict[str, Item]:
    import yaml

    paths = sorted(EXPERIMENTS.glob("*.yaml"))
    contents = {path: yaml.safe_load(path.read_bytes()) for path in paths}
    return {
        path.stem: Item(
            content["description"].strip(),
            (path, *(EXPERIMENTS / name for name in content.get("space", {}).get("architecture", ()))),
        )
        for path, content in contents.items()
    }


def file_or_experiment(given: Path) -> Path:
    """A bare word names a file here, with or without `.yaml`, and failing that a bundled experiment."""
    if given.is_file() or str(given) != given.stem:
        return given
    if (own := Path(f"{given}.yaml")).is_file():  # perhaps an edited copy of the bundled one
        return own
    return _find("experiment", experiments(), str(given)).files[0]


def copy(what: str, items: dict[str, Item], names: list[str], folder: Path) -> list[Path]:
    chosen = (_find(what, items, name).files for name in names)
    copies = {folder / file.relative_to(files[0].parent): file for files in chosen for file in files}
    for target in copies:
        refuse_to_overwrite(target)
    for target, file in copies.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target)
    return list(copies)


def _find(what: str, items: dict[str, Item], written: str) -> Item:
    if (name := written.lower().replace("-", "_")) not in items:
        raise InputError(unknown(what, written, items))
    return items[name]
