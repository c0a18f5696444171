"""What changed between two models, and who moves."""

from collections import Counter

from riskrules.core.text import T
from riskrules.evaluate import changes
from riskrules.model.base import BaseModel
from riskrules.report.headings import CONDITION, DECISION_WORDS
from riskrules.report.tables import Fact, Heading, Section, Table, facts_table

_CHANGE_WORDS = {"removed": T("removed"), "added": T("added"), "changed": T("changed")}
_BEFORE_AND_AFTER = (Heading("before", T("Before")), Heading("after", T("After")))
_VOLUMES = (Heading("rows", T("Rows"), "count"), Heading("share", T("Share of loans"), "percent"))


def changes_section(old: BaseModel, new: BaseModel, moves: Counter[changes.Move] | None) -> Section:
    """`moves` is None where no loans were given."""
    found = changes.changed_rules(old, new)
    facts = [
        Fact("unchanged", T("Unchanged"), f"{found.unchanged_rules:,}"),
        Fact("changed", T("Changed, added or removed"), f"{len(found.frame):,}"),
    ]
    summary: dict[str, object] = {"unchanged": found.unchanged_rules, "changed": len(found.frame)}
    what_changed = Table(
        key="changes",
        title=T("What changed"),
        frame=found.frame,
        headings=[Heading("change", T("Change"), words=_CHANGE_WORDS), CONDITION, *_BEFORE_AND_AFTER],
    )
    tables = [facts_table("rules_compared", T("Rules compared"), facts), what_changed]

    if moves is not None:
        frame = changes.migration(old, new, moves)
        tables.append(
            Table(key="migration", title=T("Migration"), frame=frame, headings=[*_BEFORE_AND_AFTER, *_VOLUMES])
        )
        summary["rows"] = moves.total()
    if moves and old.has_decisions and new.has_decisions:
        flips = _flips_table(moves)
        tables.append(flips)
        summary["flips"] = sum(flips.frame["rows"])
    return Section(key="changes", title=T("What changed"), tables=tables, summary=summary)


def _flips_table(moves: Counter[changes.Move]) -> Table:
    frame = changes.decision_flips(moves)
    return Table(
        key="flips",
        title=T("Decisions that flip"),
        frame=frame,
        headings=[
            Heading("before", T("Before"), words=DECISION_WORDS),
            Heading("after", T("After"), words=DECISION_WORDS),
            *_VOLUMES,
        ],
        note=T("{flips:,} of {rows:,} decisions flip.", flips=sum(frame["rows"]), rows=moves.total()),
    )
