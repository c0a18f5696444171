"""Where a tab is. That lives in its address, so a reload keeps it, and tabs do not share it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from urllib.parse import urlencode

VIEWS = ("tree", "scorecard", "strategy")
LANGUAGES = ("en", "zh")


@dataclass(frozen=True, kw_only=True)
class Place:
    token: str
    language: str
    view: str
    node: str = ""
    column: str = ""

    @staticmethod
    def of(query: Mapping[str, str], *, language: str) -> "Place":
        """`language` is the one to use unless the query names another."""
        return Place(
            token=query["token"],
            language=query["language"] if query.get("language") in LANGUAGES else language,
            view=query["view"] if query.get("view") in VIEWS else VIEWS[0],
            node=query.get("node", ""),
            column=query.get("column", ""),
        )

    def link(self, path: str = "/", **changes: str) -> str:
        query = {key: value for key, value in asdict(replace(self, **changes)).items() if value}
        return f"{path}?{urlencode(query)}"
