"""The config on disk: saved only if nobody else has changed it, and only as a text that reads back as the edits."""

import os
import shutil
from itertools import count
from pathlib import Path

from riskrules.config import Config, load_config
from riskrules.config.rewriting import rewritten, written_afresh
from riskrules.config.yaml_text import parse_yaml
from riskrules.core.errors import InputError, SettingError
from riskrules.core.text import T
from riskrules.data.sample.config_columns import with_table_names
from riskrules.data.sample.loans import Loans
from riskrules.pipeline.outputs import whole_file


class ConfigFile:
    """`content` is what the file held when `loans` were opened from it."""

    def __init__(self, path: Path, content: bytes, loans: Loans) -> None:
        self.path = path
        self.saved = loans.config
        self._first_config = loans.config
        self._first_content = content
        self._saved_content = content
        self._column_names = loans.table.raw.schema.names()

    @property
    def _was_changed_elsewhere(self) -> bool:
        try:
            return self.path.read_bytes() != self._saved_content
        except OSError:
            return True

    def save(self, config: Config) -> None:
        content = self._content(config)
        if content is None:
            problem = T(
                "these edits cannot be written into {file}, which may use YAML anchors there.", file=self.path.name
            )
            raise SettingError("", problem)
        if self._was_changed_elsewhere:
            raise SettingError(
                "", T("{file} has changed since it was opened, so it is left as it is.", file=self.path.name)
            )
        if content != self._saved_content:
            if not os.access(self.path, os.W_OK):
                raise SettingError("", T("{file} is read-only.", file=self.path.name))
            self._write(self.path, content)
        self._saved_content = content
        self.saved = config

    def save_copy(self, config: Config) -> Path:
        """Beside the config, where its relative paths hold. Where anchors are in the way, it has no comments."""
        names = (self.path.with_stem(f"{self.path.stem}.studio-{number}") for number in count(1))
        copy = next(name for name in names if not os.path.lexists(name))
        self._write(copy, self._content(config) or written_afresh(config))
        return copy

    def _write(self, path: Path, content: bytes) -> None:
        with whole_file(path) as scratch:
            # A config can hold a password, so its copy is no more open than it is.
            scratch.touch(mode=0o600)
            if self.path.exists():
                shutil.copymode(self.path, scratch)
            scratch.write_bytes(content)

    def _content(self, config: Config) -> bytes | None:
        """None unless it reads back as the config. It starts from the first text, so undoing all restores that."""
        content = rewritten(self._first_content, self._first_config, config)
        try:
            read = with_table_names(load_config(parse_yaml(content, name="").value).config, self._column_names)
        except InputError:
            return None
        return content if _trimmed(read.model_dump()) == _trimmed(config.model_dump()) else None


def _trimmed(settings: object) -> object:
    """Without line breaks at the end of texts. A block of text at the file's end gains one when a key follows it."""
    if isinstance(settings, dict):
        return {key: _trimmed(value) for key, value in settings.items()}
    if isinstance(settings, tuple):
        return tuple(map(_trimmed, settings))
    return settings.rstrip("\n") if isinstance(settings, str) else settings
