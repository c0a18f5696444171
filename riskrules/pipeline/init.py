"""Profiling a file, and writing a first config that runs as it is."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from riskrules.config import Config, load_config
from riskrules.config.fields import key_form
from riskrules.core.errors import InputError, listing
from riskrules.core.rendering import render
from riskrules.core.samples import TRAIN
from riskrules.core.text import plain_number, visible
from riskrules.data.sample.config_columns import landmarks_of
from riskrules.data.sample.features import Features, choose_features
from riskrules.data.sample.guesses import RoleGuesses, guess_roles, likely_meaning
from riskrules.data.sample.late_names import SOUNDS_LATE, sounds_late
from riskrules.data.sample.loans import Loans, loans_in
from riskrules.data.sample.origins import outcome_columns
from riskrules.data.sample.outcomes import MAX_CLASSES, UnexplainedOutcomes
from riskrules.data.sample.special import declared_codes
from riskrules.data.sample.special_codes import shared_codes, special_codes
from riskrules.data.sources.opening import open_source
from riskrules.data.sources.raw import Raw
from riskrules.evaluate.data_checks import reading_notes
from riskrules.model.schema import without_codes
from riskrules.model.spec import Field
from riskrules.pipeline.fitting import SuspectedLeak, fit_loans
from riskrules.pipeline.outputs import check_file, write_text
from riskrules.pipeline.progress import Progress

# A config, or one of its sections, as YAML holds it: only the keys that were set.
Settings = dict[str, Any]

_PROFILE_ROWS = 200_000
_LEAK_REASON = "a suspected leak: it predicts the outcome too well to be true"


@dataclass(frozen=True, kw_only=True)
class _Draft:
    """What the config will say."""

    settings: Settings  # the user's own, and the guesses
    loans: Loans  # as those settings read them
    roles: RoleGuesses
    excluded: dict[str, str]  # with the reason
    included: list[str] | None = None  # set only if every input is a suspected leak
    is_too_small: bool  # to hold rows out or to cross-validate


def write_config(
    data: Path, *, target: Settings, changes: Sequence[str], out: Path, overwrite: bool, progress: Progress
) -> list[str]:
    """Write a config for the file `data` to `out`, and return what the user should know, in lines.

    `target` is the config's target section, and `changes` are the words after each --set.
    """
    check_file(out, overwrite, inputs=[data])
    if "column" not in target and not any(key_form(change).startswith("target") for change in changes):
        raise InputError(
            "Name the outcome with --target COLUMN, or define it, as in --set 'target.bad_when=MOB1 > 15'."
        )
    progress("Reading the data")
    config = load_config({"data": {"path": str(data.absolute())}, "target": target}, changes).config
    settings = config.model_dump(mode="json", exclude_unset=True)
    raw = open_source(config.data, Path(), landmarks_of(config))
    try:
        loans = _read(raw, settings)
    except UnexplainedOutcomes as error:
        if len(error.counts) > MAX_CLASSES:
            raise
        command = _command(data, column=config.target.outcome, out=out, changes=changes, overwrite=overwrite)
        raise _ask_for_meanings(error.counts, settings["target"], command) from None

    progress("Profiling the columns")
    draft = _first_draft(raw, loans, settings)
    draft = _without_leaks(draft, progress)
    features = choose_features(_excluding(draft.loans, draft.excluded))
    text = _config_text(draft, features, data=data, out=out)
    write_text(out, text, overwrite, inputs=[data])

    lines = [str(note) for note in reading_notes(draft.loans)]
    lines.append(f"{draft.loans.counts.sum():,} rows; {len(features.columns)} columns will be offered to the models.")
    if draft.excluded:
        lines.append(f"Excluded for now: {listing(draft.excluded, limit=10)}.")
    return lines


def _read(raw: Raw, settings: Settings) -> Loans:
    return loans_in(raw, Config.model_validate(settings))


def _command(data: Path, *, column: str, out: Path, changes: Sequence[str], overwrite: bool) -> list[str]:
    """The words that the user typed, less the outcomes."""
    words = ["riskrules", "init", str(data), "--target", column, "--out", str(out)]
    for change in changes:
        words += ["--set", change]
    if overwrite:
        words.append("--overwrite")
    return words


def _ask_for_meanings(counts: Mapping[str, int], target: Settings, command: Sequence[str]) -> InputError:
    """A kind of default that is taken for good would spoil every rate, so the user must say what each value is."""
    options = []
    for meaning in ("bad", "good", "indeterminate"):
        guessed = [value for value in counts if likely_meaning(value) == meaning]
        for value in [*target.get(meaning, ()), *guessed]:
            options += [f"--{meaning}", value]
    counted = "".join(f"  {count:>9,}  {visible(value)}\n" for value, count in counts.items())
    return InputError(
        f"Column '{target['column']}' holds further outcomes, and each could be bad, good or neither:\n{counted}"
        "Say which. This command guesses from their words, so check each value before you type it:\n"
        f"  {shlex.join([*command, *options])}"
    )


def _first_draft(raw: Raw, loans: Loans, settings: Settings) -> _Draft:
    """Add what the columns' names and values suggest. The user's own settings overrule the guesses."""
    outcomes = outcome_columns(loans.config, loans.derivations)
    fields = {name: loans.table.fields[name] for name in raw.schema if name not in outcomes}
    unsplit = _read(raw, settings | {"split": {"test": 0}})
    sample = unsplit.sample(list(fields), TRAIN, _PROFILE_ROWS).frame
    roles = guess_roles(sample, fields, table_rows=int(loans.counts.sum()))
    data = roles.confident | settings["data"]

    features = settings.get("features", {})
    excluded = _exclusions(fields, requested=features.get("exclude", ()))
    inputs = [field for name, field in fields.items() if name not in excluded and name not in data.values()]
    numbers = [_without_declared_codes(sample[field.name], loans) for field in inputs if field.is_number]
    codes = {cells.name: special_codes(cells) for cells in numbers}
    shared = [] if features.get("special") else shared_codes(codes, numbers)
    own = {name: [code for code in found if code not in shared] for name, found in codes.items()}
    columns = {name: {"special": found} for name, found in own.items() if found} | features.get("columns", {})
    features = features | {"columns": columns} | ({"special": shared} if shared else {})
    settings = settings | {"data": data, "features": features}
    loans = _read(raw, settings)
    is_too_small = _is_too_small(loans)
    if is_too_small:
        settings |= {"split": {"test": 0}, "prune": {"method": "none"}}
        loans = _read(raw, settings)
    return _Draft(settings=settings, loans=loans, roles=roles, excluded=excluded, is_too_small=is_too_small)


def _exclusions(fields: Mapping[str, Field], requested: Iterable[str]) -> dict[str, str]:
    """The columns to exclude before any fit, with the reason."""
    excluded = dict.fromkeys(requested, "excluded on request")
    for name, field in fields.items():
        if sounds_late(name) and field.type != "empty":
            excluded[name] = str(SOUNDS_LATE)
    for name, field in fields.items():
        if field.problem and field.type != "date":
            excluded[name] = field.problem
    return excluded


def _without_declared_codes(cells: pl.Series, loans: Loans) -> pl.Series:
    return without_codes(cells, list(map(plain_number, declared_codes(cells.name, loans.table, loans.config))))


def _is_too_small(loans: Loans) -> bool:
    """Whether a fold would get under two training rows; for defaults, of the rarer outcome."""
    rows = min(loans.counts[TRAIN]) if loans.target.kind == "default" else loans.rows(TRAIN)
    return rows < 2 * loans.config.prune.folds


def _excluding(loans: Loans, names: Iterable[str]) -> Loans:
    features = loans.config.features.model_copy(update={"exclude": tuple(names)})
    return replace(loans, config=loans.config.model_copy(update={"features": features}))


def _without_leaks(draft: _Draft, progress: Progress) -> _Draft:
    """Exclude suspects until a run would no longer stop. If that leaves nothing, name the inputs instead."""
    excluded = dict(draft.excluded)
    inputs: list[str] = []  # before any suspect was excluded
    while True:
        trial = _excluding(draft.loans, excluded)
        try:
            fit_loans(trial)
        except SuspectedLeak as leak:
            suspects = leak.columns if leak.is_alone else leak.columns[:1]
        else:
            return replace(draft, excluded=excluded)
        progress("Looking for leaks")
        if not inputs:
            inputs = [column.name for column in choose_features(trial).columns]
        excluded |= dict.fromkeys(suspects, _LEAK_REASON)
        if all(name in excluded for name in inputs):
            return replace(draft, included=inputs)


def _config_text(draft: _Draft, features: Features, *, data: Path, out: Path) -> str:
    settings = draft.settings
    loans = draft.loans
    path = _path_in_config(data, out) if loans.table.raw.files else str(data)
    target = dict(settings["target"])
    if loans.config.target.column:
        target["column"] = loans.target.column
    if loans.config.target.column and loans.target.bad:
        target |= {"bad": loans.target.bad, "good": loans.target.good}
    return render(
        "init.yaml.j2",
        yaml=_yaml,
        comment=lambda text: visible(str(text)),
        name=settings.get("name") or data.name.partition(".")[0] or "loans",
        notes=reading_notes(loans),
        rows=f"{loans.counts.sum():,}",
        data=settings["data"] | {"path": path},
        guessed=draft.roles.confident,
        hints=draft.roles.hints,
        target=target,
        included=draft.included,
        excluded=draft.excluded,
        protected=features.protected,
        screened=_screened_by_reason(draft, features),
        columns=settings["features"]["columns"],
        special=settings["features"].get("special"),
        other_features=_without(settings["features"], "columns", "exclude", "protected", "special"),
        other_sections=_without(settings, "name", "data", "target", "features"),
        is_too_small=draft.is_too_small,
    )


def _without(settings: Settings, *keys: str) -> Settings:
    return {key: value for key, value in settings.items() if key not in keys}


def _screened_by_reason(draft: _Draft, features: Features) -> dict[str, list[str]]:
    """The columns that are left out, and that no other line of the config names."""
    named = [draft.loans.target.column, *draft.excluded, *draft.settings["data"].values(), *features.protected]
    screened: dict[str, list[str]] = {}
    for name, reason in features.left_out.items():
        if name not in named:
            screened.setdefault(str(reason), []).append(name)
    return screened


def _path_in_config(data: Path, config: Path) -> str:
    """A file near the config keeps a relative path, so that the two can move together."""
    folder = config.resolve().parent
    path = data.resolve()
    if path.is_relative_to(folder.parent):
        path = Path(os.path.relpath(path, folder))
    return path.as_posix()


def _yaml(value: object) -> str:
    """A value on one line. All but plain words is written as JSON, which is YAML and leaves no doubt about quoting."""
    if isinstance(value, str) and re.fullmatch(r"[^\W\d][\w./-]*|\d+", value) and value.lower() != "null":
        return value
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_yaml, value))}]"
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = json.dumps(value, ensure_ascii=False, default=str)
    return "".join(character if character.isprintable() else json.dumps(character).strip('"') for character in text)
