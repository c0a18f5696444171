"""Outputs appear whole or not at all, and replace nothing unless asked."""

import datetime
import json
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from riskrules.core.errors import InputError, listing

PathLike = str | os.PathLike[str]
# The files that every command's folder gets, and those that a run adds.
_REPORT_FILES = ("summary.json", "report.html", "report.xlsx")
_RUN_FILES = ("model.json", "rules.csv", "rules.txt", "tree.svg")
# A summary can be edited, so only names like those of our own outputs are believed.
_OUTPUT_NAME = re.compile(r"(sql/)?\w[\w.]*")


def _scratch_beside(path: Path) -> Path:
    """A hidden, unused name in the same folder, from which a rename is atomic."""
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
    existing_inputs = [source for source in inputs if source.exists()]
    for target in targets:
        if target.exists() and any(target.samefile(source) for source in existing_inputs):
            raise InputError(f"{target} is an input of this command, and would be lost. Choose another --out.")


def check_file(path: Path, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse an output file that would replace one of `inputs`, a folder or, without `overwrite`, anything."""
    _refuse_inputs([path], inputs)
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
    """The folder's summary.json; empty if there is none, or if it is not one of ours."""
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
    outputs = [name for name in summary["outputs"] if _OUTPUT_NAME.fullmatch(name)]
    return [*outputs, "summary.json"]


def _differs(path: Path, content: bytes) -> bool:
    """Whether writing this content there would lose something."""
    return os.path.lexists(path) and not (path.is_file() and path.read_bytes() == content)


def _new_folder_name(command: str, name: str) -> Path:
    """As in runs/loans-monitor-20250131-093000-4f2a."""
    stem = re.sub(r"[^\w-]+", "-", name).strip("-")[:60]
    if command != "run":
        stem += f"-{command}"
    return Path("runs", f"{stem or 'run'}-{datetime.datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}")


class Folder:
    """A command's output folder. It is checked at once, so that no long run ends in a refusal.

    Without `out`, it is a new folder under runs/ that is called after `name`.
    """

    def __init__(self, out: PathLike | None, command: str, name: str, overwrite: bool) -> None:
        self.command = command
        self.overwrite = overwrite
        self.path = _new_folder_name(command, name) if out is None else Path(out)
        self._check()

    def write(self, files: Mapping[str, bytes], inputs: Iterable[Path] = ()) -> None:
        """Files that an earlier run wrote are replaced or removed. The user's own stay, or else nothing is written."""
        self._check()
        path = self.path.resolve()
        _refuse_inputs([path / name for name in files], inputs)
        written_before = _written_before(path)
        self._refuse_to_replace(
            [name for name, content in files.items() if name not in written_before and _differs(path / name, content)]
        )
        # Inside a folder that exists, since its parent may be read-only or on another disk.
        scratch = _scratch_beside(path / "new" if path.exists() else path)
        try:
            with _writing(self.path):
                for name, content in files.items():
                    (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                    (scratch / name).write_bytes(content)
                if path.exists():
                    stale = [name for name in written_before if name not in files]
                    _swap(path, scratch, new=list(files), stale=stale)
                else:
                    scratch.rename(path)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def _check(self) -> None:
        path = self.path
        nearest = next(place for place in (path.absolute(), *path.absolute().parents) if place.exists())
        if not nearest.is_dir():
            raise InputError(f"{nearest} is a file, so the folder {path} cannot be made. Choose another --out.")
        if path.is_dir() and any(path.iterdir()) and not self.overwrite:
            raise InputError(f"{path} exists and is not empty. Choose another --out, or add --overwrite.")
        earlier_command = read_summary(path).get("command", self.command)
        if earlier_command != self.command:
            raise InputError(
                f"{path} holds the results of `{earlier_command}`, which would be lost. Choose another --out."
            )
        to_write = _REPORT_FILES + _RUN_FILES if self.command == "run" else _REPORT_FILES
        written_before = _written_before(path)
        self._refuse_to_replace(
            [name for name in to_write if name not in written_before and os.path.lexists(path / name)]
        )

    def _refuse_to_replace(self, users_files: list[str]) -> None:
        if users_files:
            raise InputError(
                f"{self.path} holds {listing(users_files)}, which no earlier riskrules summary there lists, so "
                "--overwrite does not replace it. Move it away, or choose another --out."
            )


@dataclass(frozen=True)
class Destination:
    """Where a command is to write. Without a path, it is a new folder under runs/."""

    path: PathLike | None
    overwrite: bool = False

    def folder(self, command: str, name: str) -> Folder:
        return Folder(self.path, command, name, self.overwrite)


def _swap(folder: Path, scratch: Path, *, new: list[str], stale: list[str]) -> None:
    """Move the old files out and the new ones in, and undo it all if any move fails."""
    old = [name for name in reversed([*stale, *new]) if (folder / name).is_file()]
    moves = [(folder / name, scratch / ".old" / name) for name in old]
    moves += [(scratch / name, folder / name) for name in new]
    done: list[tuple[Path, Path]] = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            done.append((source, target))  # first, since an interrupt can come just after the rename
            source.rename(target)
    except BaseException:
        for source, target in reversed(done):
            if not source.exists():
                target.rename(source)
        raise
