"""Credit rules that a bank can sign and run."""

from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from riskrules.core.errors import CheckFailed, InputError, RiskRulesError

if TYPE_CHECKING:
    from riskrules.api import Model, fit, load, run

__all__ = ["CheckFailed", "InputError", "Model", "RiskRulesError", "fit", "load", "run"]


def __getattr__(name: str) -> Any:
    # The libraries load on first use, so that `riskrules --help` answers at once.
    if name == "__version__":
        return version("riskrules")
    if name not in __all__:
        raise AttributeError(f"module 'riskrules' has no attribute '{name}'")
    from riskrules import api

    return getattr(api, name)
