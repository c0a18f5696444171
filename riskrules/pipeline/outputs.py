"""Outputs appear whole or not at all, and replace nothing unless asked."""

import datetime
import json
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from riskrules.core.errors import InputError, listing

PathLike = str | os.PathLike[str]
_RUN_FILES = ("model.json", "rules.csv", "rules.txt", "tree.svg")


def _scratch_beside(path: Path) -> Path:
    return path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.partial")


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Could not write {path}: {error.strerror or error}. Nothing was changed. Free some space, close the file "
            "if it is open, or choose another --out."
        ) from None


def _refuse_inputs(targets: Iterable[Path], inputs: Iterable[Path]) -> None:
    for target in filter(Path.exists, targets):
        if any(source.exists() and target.samefile(source) for source in inputs):
            raise InputError(f"{target} is an input of this command, and would be lost. Choose another --out.")


def check_file(path: Path, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    _refuse_inputs([path], list(inputs))
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give --out the name of a file.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another --out, or add --overwrite.")


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yields a scratch path, which takes the place of `path` only if the block succeeds."""
    path = path.resolve()
    if path.exists() and not path.is_file():
        with _writing(path):
            yield path  # a device or a pipe, which must not be replaced
        return
    scratch = _scratch_beside(path)
    try:
        with _writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield scratch
            scratch.replace(path)
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_text(path: Path, text: str, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    check_file(path, overwrite, inputs)
    with whole_file(path) as scratch:
        scratch.write_bytes(text.encode())


def read_summary(folder: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        summary = json.loads((folder / "summary.json").read_bytes())
        if isinstance(summary, dict) and isinstance(summary.get("outputs"), dict):
            return summary
    return {}


def _written_before(folder: Path) -> list[str]:
    """The files that the folder's summary lists, itself included."""
    summary = read_summary(folder)
    if not summary.keys() >= {"command", "checksum"}:
        return []
    return [*(name for name in summary["outputs"] if re.fullmatch(r"(sql/)?\w[\w.]*", name)), "summary.json"]


def _differs(path: Path, content: bytes) -> bool:
    """Whether writing this content there would lose something."""
    return os.path.lexists(path) and not (path.is_file() and path.read_bytes() == content)


class Folder:
    """A command's output folder. It is checked at once, so that no long run ends in a refusal."""

    def __init__(self, out: PathLike | None, command: str, name: str, overwrite: bool) -> None:
        self.command, self.overwrite = command, overwrite
        stem = re.sub(r"[^\w-]+", "-", name).strip("-")[:60] + ("" if command == "run" else f"-{command}")
        fresh = Path("runs", f"{stem or 'run'}-{datetime.datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}")
        self.path = fresh if out is None else Path(out)
        self._check()

    def _check(self) -> None:
        path = self.path
        nearest = next(place for place in (path.absolute(), *path.absolute().parents) if place.exists())
        if not nearest.is_dir():
            raise InputError(f"{nearest} is a file, so the folder {path} cannot be made. Choose another --out.")
        if path.is_dir() and any(path.iterdir()) and not self.overwrite:
            raise InputError(f"{path} exists and is not empty. Choose another --out, or add --overwrite.")
        if (earlier := read_summary(path).get("command", self.command)) != self.command:
            raise InputError(f"{path} holds the results of `{earlier}`, which would be lost. Choose another --out.")
        certain = ["summary.json", "report.html", "report.xlsx", *(_RUN_FILES if self.command == "run" else ())]
        earlier_files = _written_before(path)
        self._refuse_to_replace(name for name in certain if name not in earlier_files and os.path.lexists(path / name))

    def _refuse_to_replace(self, names: Iterable[str]) -> None:
        if own := list(names):
            raise InputError(
                f"{self.path} holds {listing(own)}, which no earlier riskrules summary there lists, so --overwrite "
                "does not replace it. Move it away, or choose another --out."
            )

    def write(self, files: Mapping[str, bytes], inputs: Iterable[Path] = ()) -> None:
        """Files that an earlier run wrote are replaced or removed. The user's own stay, or else nothing is written."""
        self._check()
        path, inputs = self.path.resolve(), list(inputs)
        _refuse_inputs((path / name for name in files), inputs)
        earlier = _written_before(path)
        self._refuse_to_replace(
            name for name, content in files.items() if name not in earlier and _differs(path / name, content)
        )
        scratch = _scratch_beside(path / "new" if path.exists() else path)
        try:
            with _writing(self.path):
                for name, content in files.items():
                    (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                    (scratch / name).write_bytes(content)
                if not path.exists():
                    scratch.rename(path)
                    return
                _swap(path, scratch, list(files), [name for name in earlier if name not in files])
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _swap(folder: Path, scratch: Path, new: list[str], stale: list[str]) -> None:
    """Move the old files out and the new ones in, and undo it all if any move fails."""
    moves = [(folder / name, scratch / ".old" / name) for name in reversed([*stale, *new]) if (folder / name).is_file()]
    moves += [(scratch / name, folder / name) for name in new]
    done: list[tuple[Path, Path]] = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            done.append((source, target))
            source.rename(target)
    except BaseException:
        for source, target in reversed(done):
            if not source.exists():
                target.rename(source)
        raise
