"""What a derived column takes over from the columns that it is worked out from, so that no formula hides one."""

from collections.abc import Iterable, Mapping

from riskrules.config import Config
from riskrules.core.errors import SettingError
from riskrules.core.text import T, Text, visible
from riskrules.data.sample.late_names import sounds_late
from riskrules.model.derived import Derivations


def outcome_columns(config: Config, derivations: Derivations) -> list[str]:
    """The outcome, and all that its formulas read. The application date, from which they may count, tells nothing."""
    outcome = config.target.outcome
    return [name for name in (outcome, *derivations.sources(outcome)) if name == outcome or name != config.data.date]


def check_outcome_is_unread(config: Config, derivations: Derivations) -> None:
    outcomes = outcome_columns(config, derivations)
    keys = {name: f"derive.{name}" for name in config.derive if name not in outcomes}
    keys |= {own.name: key for own, key in zip(derivations.policy_tests, config.policy_keys, strict=False)}
    for name, key in keys.items():
        for source in derivations.sources(name):
            if source in outcomes:
                part = "is the outcome" if source == config.target.outcome else "defines the outcome"
                raise SettingError(
                    key,
                    f"reads '{source}', which {part}, so no model or rule may depend on it. "
                    "Take it out of the formula.",
                )


def inherited_grounds(names: Iterable[str], derivations: Derivations, protected: Mapping[str, Text]) -> dict[str, Text]:
    """The ground of each of these columns that is protected only by what it is derived from."""
    grounds: dict[str, Text] = {}
    for name in names:
        for source in derivations.sources(name):
            if source in protected and name not in protected:
                ground = T("derived from {column}: {ground}", column=visible(source), ground=protected[source])
                grounds.setdefault(name, ground)
    return grounds


def allowed_columns(config: Config, derivations: Derivations, protected: Mapping[str, Text]) -> list[str]:
    """features.allow_protected, and the derived columns whose protected sources are all in it."""
    allowed = list(config.features.allow_protected)
    for own in derivations.derived:
        read = own.expression.columns
        sensitive = [name for name in read if protected.keys() & {name, *derivations.sources(name)}]
        if sensitive and all(name in allowed for name in sensitive) and own.name not in config.features.protected:
            allowed.append(own.name)
    return allowed


def check_policy_is_lawful(
    config: Config, derivations: Derivations, protected: Mapping[str, Text], allowed: Iterable[str]
) -> None:
    """A strategy decides by its policy rules as it does by its inputs."""
    barred = protected.keys() - allowed
    for test, key in zip(derivations.policy_tests, config.policy_keys, strict=False):
        for name in test.expression.columns:
            if name in barred:
                raise SettingError(
                    key,
                    f"'{name}' is a protected column ({protected[name]}), and the strategy would decide by it. "
                    "Remove the rule or, if the law lets you use the column, list it in features.allow_protected.",
                )


def doubtful_origin(name: str, derivations: Derivations, roles: Mapping[str, Text]) -> Text | None:
    """Why a derived column is an input only if features.include names it. `roles` are those that no input may have."""
    for source in derivations.sources(name):
        if source in roles:
            return T("derived from {column}, which is {role}", column=visible(source), role=roles[source])
        if sounds_late(source):
            return T("derived from {column}, which may be known only after the outcome", column=visible(source))
    return None
