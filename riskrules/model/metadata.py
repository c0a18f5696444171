"""What a model file holds besides the fitted model: names, export settings and the references for monitoring."""

from dataclasses import dataclass, field

from riskrules.model.condition import Condition
from riskrules.model.derived import Derivations
from riskrules.model.spec import InputSpec


@dataclass(frozen=True)
class Distribution:
    """Training rows in frozen bins of one input. Blanks come first; for a category, then any other."""

    bins: tuple[Condition, ...]
    rows: tuple[int, ...]
    shares: tuple[float, ...] = ()  # of the weight, where the loans had weights

    @property
    def column(self) -> str:
        return self.bins[0].column


@dataclass(frozen=True, kw_only=True)
class TableCounts:
    """Per segment, all loans that the row filter kept when the model was built, fitted or not."""

    rows: tuple[int, ...]
    defaults: tuple[int, ...]
    weighted_rate: float | None = None  # of defaults, where the loans have weights


@dataclass(frozen=True, kw_only=True)
class Applicants:
    """The shares of all applicants of the training period, where many of them had no outcome and so were not fitted."""

    by_input: dict[str, tuple[float, ...]]  # in the bins of the input's distribution
    by_segment: tuple[float, ...]
    by_decision: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Metadata:
    spec: InputSpec
    derivations: Derivations = Derivations()  # noqa: RUF009
    name: str = "loans"
    language: str = "en"
    offered: tuple[str, ...] = ()  # every feature that the learner could choose from
    # Defaults for exports.
    table: str = "applications"
    prefix: str = ""
    production_names: dict[str, str] = field(default_factory=dict)
    lowercase: bool = False
    # The references for monitoring.
    distributions: tuple[Distribution, ...] = ()
    decision_shares: dict[str, float] = field(default_factory=dict)  # of the training rows, by weight
    effective_share: float = 1.0  # Kish's effective number of training rows ÷ their number
    applicants: Applicants | None = None
    table_counts: TableCounts | None = None
    test_auc: float | None = None
    test_auc_variance: float | None = None
    # The same among the loans that the model approves. After launch, only those have outcomes.
    approved_auc: float | None = None
    approved_auc_variance: float | None = None
    thresholds: dict[str, float] = field(default_factory=dict)
