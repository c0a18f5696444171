"""Profiling a file, and writing a first config that runs as it is."""

import json
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from riskrules.config import Config, load_config
from riskrules.core.errors import InputError, listing
from riskrules.core.rendering import render
from riskrules.core.samples import TRAIN
from riskrules.core.text import visible
from riskrules.data.sample import guesses
from riskrules.data.sample.loans import Loans, landmarks_of, loans_in
from riskrules.data.sample.outcomes import MAX_CLASSES, UnexplainedOutcomes
from riskrules.data.sample.screens import choose_features
from riskrules.data.sources.opening import open_source
from riskrules.data.sources.raw import Raw
from riskrules.evaluate.sample import reading_notes
from riskrules.pipeline.fitting import SuspectedLeak, fit_loans
from riskrules.pipeline.outputs import check_file, write_text
from riskrules.pipeline.results import Progress

_PROFILE_ROWS = 200_000


def _yaml(value: Any) -> str:
    """JSON is YAML, and leaves no doubt about quoting."""
    if isinstance(value, str) and re.fullmatch(r"[^\W\d][\w./-]*|\d+", value) and value.lower() != "null":
        return value
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_yaml, value))}]"
    text = json.dumps(
        int(value) if isinstance(value, float) and value.is_integer() else value, ensure_ascii=False, default=str
    )
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)


def _read(raw: Raw, given: dict[str, Any]) -> Loans:
    return loans_in(raw, Config.model_validate(given))


def _unexplained(error: UnexplainedOutcomes, typed: Sequence[str], target: dict[str, Any]) -> InputError:
    """A kind of default that is taken for good would spoil every rate, so the user must say what each value is."""
    values = {meaning: list(target.get(meaning, ())) for meaning in ("bad", "good", "indeterminate")}
    for value in error.counts:
        values[guesses.likely_meaning(value)].append(value)
    options = [word for meaning, words in values.items() for value in words for word in (f"--{meaning}", value)]
    counted = "".join(f"  {count:>9,}  {visible(value)}\n" for value, count in error.counts.items())
    return InputError(
        f"Column '{target['column']}' holds further outcomes, and each could be bad, good or neither:\n{counted}"
        "Say which. This command guesses from their words, so check each value before you type it:\n"
        f"  {shlex.join(['riskrules', 'init', *typed, *options])}"
    )


def _without_leaks(loans: Loans, excluded: dict[str, str], progress: Progress) -> tuple[Loans, list[str] | None]:
    """Exclude suspects until a run would no longer stop. If that leaves nothing, name the inputs instead."""
    found = dict(excluded)
    suspects: list[str] | None = None
    while True:
        features = loans.config.features.model_copy(update={"exclude": tuple(found)})
        trial = replace(loans, config=loans.config.model_copy(update={"features": features}))
        try:
            fit_loans(trial)
        except SuspectedLeak as leak:
            progress("Looking for leaks")
            suspects = suspects or [column.name for column in choose_features(trial).columns]
            named = leak.columns if leak.is_alone else leak.columns[:1]
            found |= dict.fromkeys(named, "a suspected leak: it predicts the outcome too well to be true")
            if not set(suspects) <= found.keys():
                continue
            return loans, suspects
        excluded.update(found)
        return trial, None


def _path_in_config(data: Path, config: Path) -> str:
    """A file near the config keeps a relative path, so that the two can move together."""
    home = config.resolve().parent
    path = data.resolve()
    return (Path(os.path.relpath(path, home)) if path.is_relative_to(home.parent) else path).as_posix()


def write_config(
    data: Path, target: dict[str, Any], changes: Sequence[str], out: Path, overwrite: bool, progress: Progress
) -> list[str]:
    """Returns what the user should know, in lines."""
    check_file(out, overwrite, [data])
    progress("Reading the data")
    config = load_config({"data": {"path": str(data.absolute())}, "target": target}, changes).config
    given = config.model_dump(mode="json", exclude_unset=True)
    raw = open_source(config.data, Path(), landmarks_of(config))
    try:
        loans = _read(raw, given)
    except UnexplainedOutcomes as error:
        if len(error.counts) > MAX_CLASSES:
            raise
        settings = [word for change in changes for word in ("--set", change)]
        if overwrite:
            settings.append("--overwrite")
        typed = [str(data), "--target", config.target.column, "--out", str(out), *settings]
        raise _unexplained(error, typed, given["target"]) from None
    progress("Profiling the columns")
    fields = {name: field for name, field in loans.table.fields.items() if name != loans.target.column}
    sample = _read(raw, given | {"split": {"test": 0}}).sample(list(fields), TRAIN, _PROFILE_ROWS).frame
    roles, hints = guesses.roles(sample, fields, int(loans.counts.sum()))
    given["data"] = roles | given["data"]
    excluded = dict.fromkeys(config.features.exclude, "excluded on request")
    excluded |= {
        n: "its name suggests that it is known only after the outcome"
        for n, f in fields.items()
        if guesses.sounds_late(n) and f.type != "empty"
    }
    excluded |= {name: field.problem for name, field in fields.items() if field.problem and field.type != "date"}
    special = {
        name: codes
        for name, field in fields.items()
        if field.is_number
        and name not in (*excluded, *given["data"].values())
        and (codes := guesses.special_codes(sample[name]))
    }
    given.setdefault("features", {})
    given["features"]["columns"] = {name: {"special": codes} for name, codes in special.items()} | given[
        "features"
    ].get("columns", {})
    loans, small = _read(raw, given), False
    if min(loans.counts[TRAIN] if loans.target.kind == "default" else [loans.rows(TRAIN)]) < 2 * config.prune.folds:
        given |= {"split": {"test": 0}, "prune": {"method": "none"}}
        loans, small = _read(raw, given), True
    loans, included = _without_leaks(loans, excluded, progress)
    features = choose_features(
        replace(
            loans,
            config=loans.config.model_copy(
                update={"features": loans.config.features.model_copy(update={"exclude": tuple(excluded)})}
            ),
        )
    )
    screened: dict[str, list[str]] = {}
    for name, reason in features.left_out.items():
        if name in fields and name not in excluded and name not in (*given["data"].values(), *features.protected):
            screened.setdefault(str(reason), []).append(name)
    outcome = loans.target
    text = render(
        "init.yaml.j2",
        yaml=_yaml,
        comment=lambda text: visible(str(text)),
        name=data.name.partition(".")[0] or "loans",
        notes=reading_notes(loans),
        rows=f"{loans.counts.sum():,}",
        data=given["data"] | {"path": _path_in_config(data, out) if raw.files else str(data)},
        guessed=roles,
        hints=hints,
        target=given["target"]
        | {"column": outcome.column}
        | ({"bad": outcome.bad, "good": outcome.good} if outcome.bad else {}),
        included=included,
        excluded=excluded,
        protected=features.protected,
        screened=screened,
        columns=given["features"]["columns"],
        more_features={k: v for k, v in given["features"].items() if k not in ("columns", "exclude", "protected")},
        rest={key: value for key, value in given.items() if key not in ("name", "data", "target", "features")},
        small=small,
    )
    write_text(out, text, overwrite, [data])
    counted = f"{loans.counts.sum():,} rows; {len(features.columns)} columns will be offered to the models."
    return [
        *map(str, reading_notes(loans)),
        counted,
        *([f"Excluded for now: {listing(excluded, 10)}."] if excluded else []),
    ]
