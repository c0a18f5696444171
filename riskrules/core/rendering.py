"""The one jinja environment behind every text output."""

import contextlib
from functools import cache
from importlib import import_module
from importlib.util import cache_from_source
from pathlib import Path

import jinja2
from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined, select_autoescape
from jinja2.bccache import Bucket


class _CompiledTemplates(FileSystemBytecodeCache):
    """Compiling takes longer than rendering, so the code is kept where Python keeps its own, if it may be."""

    def __init__(self) -> None:
        folder = Path(cache_from_source(str(import_module("riskrules.templates").__file__))).parent
        super().__init__(str(folder), pattern=f"%s.jinja-{jinja2.__version__}")

    def get_source_checksum(self, source: str) -> str:
        # The code also depends on the settings in this file.
        return super().get_source_checksum(f"{source}{Path(__file__).stat().st_mtime_ns}")

    def load_bytecode(self, bucket: Bucket) -> None:
        with contextlib.suppress(OSError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with contextlib.suppress(OSError):
            Path(self.directory).mkdir(parents=True, exist_ok=True)
            super().dump_bytecode(bucket)


@cache
def _environment() -> Environment:
    return Environment(
        loader=PackageLoader("riskrules.templates", "."),
        autoescape=select_autoescape(("html.j2", "svg.j2", "xml.j2")),
        bytecode_cache=_CompiledTemplates(),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def render(template: str, /, **values: object) -> str:
    """Fill in the file of this name in templates/. A value that it names and does not get is an error."""
    return _environment().get_template(template).render(**values)
