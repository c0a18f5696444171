"""Credit rules that a bank can sign and run."""

from importlib import import_module
from typing import TYPE_CHECKING

from riskrules.core.errors import CheckFailed, InputError, RiskRulesError

if TYPE_CHECKING:
    from riskrules.api.commands import audit, diff, fit, load, monitor, run, split, verify
    from riskrules.api.importing import from_sklearn
    from riskrules.api.model import Model
    from riskrules.pipeline.demo_book import synthetic_book
__all__ = [
    "CheckFailed",
    "InputError",
    "Model",
    "RiskRulesError",
    "audit",
    "diff",
    "fit",
    "from_sklearn",
    "load",
    "monitor",
    "run",
    "split",
    "synthetic_book",
    "verify",
]

# The modules of those that are no commands.
_MODULES = {"from_sklearn": "api.importing", "synthetic_book": "pipeline.demo_book"}


def __getattr__(name: str) -> object:
    # The libraries load on first use, so that `riskrules --help` answers at once.
    if name == "__version__":
        return import_module("importlib.metadata").version("riskrules")
    if name not in __all__:
        raise AttributeError(f"module 'riskrules' has no attribute '{name}'")
    module = _MODULES.get(name, "api.commands")
    return getattr(import_module(f"riskrules.{module}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
