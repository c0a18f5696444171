"""The record that a validator signs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from riskrules.config import Config
from riskrules.core.text import T, Words, sentences
from riskrules.evaluate.frames import frame_of_records, keyed_frame
from riskrules.report.tables import Fact, Heading, Section, Table, facts_table

_ROLE_WORDS = {"developer": T("Developer"), "validator": T("Independent validator"), "approver": T("Approver")}


_HOW_TO_CHECK = T("The command riskrules check says whether any file has changed since the run.")

# Each with its `setting`, `value` and `default`.
Settings = Sequence[Mapping[str, str | None]]


def settings_table(settings: Settings) -> Table:
    return Table(
        key="settings",
        title=T("Settings that differ from the defaults"),
        frame=frame_of_records(settings, keys=["setting", "value", "default"]),
        headings=[
            Heading("setting", T("Setting"), "code"),
            Heading("value", T("Value")),
            Heading("default", T("Default")),
        ],
    )


def record_section(
    config: Config, *, settings: Settings, hashes: Mapping[str, str], versions: Mapping[str, str], created: str
) -> Section:
    report = config.report
    not_stated = T("not stated")
    facts = [
        Fact("run", T("Run"), config.name),
        Fact("owner", T("Owner"), report.owner or not_stated),
        Fact("purpose", T("Purpose"), report.purpose or not_stated),
        Fact("limitations", T("Limitations"), sentences(*report.limitations) if report.limitations else not_stated),
        Fact("created", T("Run at"), created),
        Fact("seed", T("Seed"), str(config.split.seed)),
        Fact("versions", T("Versions"), ", ".join(f"{name} {version}" for name, version in versions.items())),
    ]
    # The paper draws the form for the signatures.
    sign_off = replace(sign_off_table(), headings=())
    tables = [
        facts_table("record", T("Record"), facts),
        settings_table(settings),
        hashes_table(hashes, note=_HOW_TO_CHECK),
        sign_off,
    ]
    return Section(key="record", title=T("Record"), tables=tables)


def hashes_table(hashes: Mapping[str, str], note: Words | None = None) -> Table:
    return Table(
        key="hashes",
        title=T("Hashes"),
        frame=keyed_frame({"file": list(hashes), "sha256": list(hashes.values())}),
        headings=[Heading("file", T("File")), Heading("sha256", T("SHA-256"), "code")],
        note=note,
    )


def sign_off_table() -> Table:
    return Table(
        key="sign_off",
        title=T("Signatures"),
        frame=frame_of_records([{"role": role} for role in _ROLE_WORDS], keys=["role", "name", "date", "signature"]),
        headings=[
            Heading("role", T("Role"), words=_ROLE_WORDS),
            Heading("name", T("Name")),
            Heading("date", T("Date")),
            Heading("signature", T("Signature")),
        ],
        note=T("This report says what was checked. Whether the rules may be used is for those who sign."),
        tones=["tall"] * len(_ROLE_WORDS),
    )
