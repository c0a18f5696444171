"""Stages that a run can do without. One that is switched off, or cannot judge the data, ends as not assessed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from riskrules.core.text import NotAssessed, T, Text, Words
from riskrules.evaluate.findings import Check
from riskrules.pipeline.progress import Progress
from riskrules.report.tables import Section

Value = TypeVar("Value")


@dataclass(kw_only=True)
class Stages:
    """Collects the sections of a run, in the order in which their findings are listed."""

    progress: Progress
    quick: bool
    sections: list[Section] = field(default_factory=list)

    def add(self, *sections: Section | None) -> None:
        self.sections += [section for section in sections if section]

    def attempt(
        self,
        check: Check,
        work: Callable[[], Value],
        *,
        step: Text,
        models: Sequence[str],
        is_on: bool = True,
        is_slow: bool = False,
    ) -> Value | None:
        """The result of the work; or None, and a finding of `check` for each of `models` that says why."""
        reason: Words
        if not is_on:
            reason = T("it is switched off in the config")
        elif is_slow and self.quick:
            reason = T("this was a quick run")
        else:
            self.progress(step)
            try:
                return work()
            except NotAssessed as error:
                reason = error.reason
        self.skip(check, reason, models=models)
        return None

    def skip(self, check: Check, reason: Words, *, models: Sequence[str]) -> None:
        findings = [replace(check.skipped(reason), model=name) for name in models]
        self.add(Section(key="skipped", title=T("Not assessed"), findings=findings))
