"""File formats that type their own columns, and that a library reads whole."""

import io
from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from riskrules.core.errors import InputError, import_extra
from riskrules.core.types import Frame
from riskrules.data.sources.content import Content
from riskrules.data.sources.frames import from_arrow, to_polars
from riskrules.data.sources.raw import Raw, held

Reader = Callable[[bytes, str | None], pl.DataFrame]  # from the file, and data.encoding


@dataclass(frozen=True)
class TypedFormat:
    name: str
    signature: bytes  # a pattern for the file's first bytes
    reader: Reader

    def read(self, content: Content, encoding: str | None) -> Raw:
        whole = content.whole()
        try:
            frame = self.reader(whole, encoding)
        except InputError:
            raise
        except (Exception, pl.exceptions.PanicException) as error:  # each library has its own family of errors
            cause = " ".join(str(error).split())[:200]
            raise InputError(
                f"{content.name} cannot be read as {self.name} ({cause}). Export it again, or as CSV or Parquet."
            ) from None
        return held(content.name, to_polars(frame), content.files)


def _without_empty_texts(frame: Frame) -> pl.DataFrame:
    """Statistics programs have no other way to write a blank text."""
    return to_polars(frame).fill_nan(None).with_columns(pl.col(pl.String).replace("", None))


def _by_readstat(function: str) -> Reader:
    def read(content: bytes, encoding: str | None) -> pl.DataFrame:
        reader = getattr(import_extra("pyreadstat", "sas"), function)
        frame, _ = reader(io.BytesIO(content), encoding=encoding)
        return _without_empty_texts(frame)

    return read


def _stata(content: bytes, _: str | None) -> pl.DataFrame:
    import pandas as pd

    return _without_empty_texts(pd.read_stata(io.BytesIO(content), convert_categoricals=False, compression=None))


def _feather(content: bytes, _: str | None) -> pl.DataFrame:
    import pyarrow.feather

    return from_arrow(pyarrow.feather.read_table(io.BytesIO(content)))


def _arrow_stream(content: bytes, _: str | None) -> pl.DataFrame:
    import pyarrow.ipc

    return from_arrow(pyarrow.ipc.open_stream(content).read_all())


def _orc(content: bytes, _: str | None) -> pl.DataFrame:
    import pyarrow.orc

    return from_arrow(pyarrow.orc.ORCFile(io.BytesIO(content)).read())


def _arff(content: bytes, encoding: str | None) -> pl.DataFrame:
    from scipy.io.arff import loadarff

    records, _ = loadarff(io.StringIO(content.decode(encoding or "utf-8-sig"), newline=None))
    columns = {name: records[name] for name in records.dtype.names}
    frame = pl.DataFrame(
        {name: cells.astype(str) if cells.dtype.kind == "S" else cells for name, cells in columns.items()}
    )
    return frame.fill_nan(None).with_columns(pl.col(pl.String).replace("?", None))


def _json(read: Callable[..., pl.DataFrame]) -> Reader:
    return lambda content, _: read(content.removeprefix(b"\xef\xbb\xbf"), infer_schema_length=None)


_BOM = rb"(?:\xef\xbb\xbf)?"
TYPED_FORMATS = (
    TypedFormat("SAS", rb"\0{12}\xc2\xea\x81\x60", _by_readstat("read_sas7bdat")),
    TypedFormat("SAS", rb"HEADER RECORD\*{7}LIB", _by_readstat("read_xport")),
    TypedFormat("SPSS", rb"\$FL[23]", _by_readstat("read_sav")),
    TypedFormat("Stata", rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\0", _stata),
    TypedFormat("Feather", rb"ARROW1\0|FEA1\0", _feather),
    TypedFormat("an Arrow stream", rb"\xff{4}", _arrow_stream),
    TypedFormat("ORC", rb"ORC[^\n]{0,80}?[\0-\x08]|ORC\n[\0-\x1f]", _orc),
    TypedFormat("Avro", rb"Obj\x01", lambda content, _: pl.read_avro(io.BytesIO(content))),
    TypedFormat("JSON Lines", _BOM + rb'\s*\{\s*"', _json(pl.read_ndjson)),
    TypedFormat("JSON", _BOM + rb"\s*\[\s*\{", _json(pl.read_json)),
    TypedFormat("ARFF", rb"(?i)" + _BOM + rb"(?:\s|%[^\n]*\n)*@relation\s", _arff),
)
