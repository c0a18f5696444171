"""Each learner as a function from training rows to a function that gives the risk of new rows."""

from collections.abc import Callable
from typing import Any

import lightgbm
import pandas as pd
from optbinning import BinningProcess, Scorecard
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.tree import DecisionTreeClassifier

import riskrules
from benchmarks.book import TARGET
from riskrules.config import load_config
from riskrules.config.schema import BoostingSettings, ForestSettings
from riskrules.core.parallel import thread_count
from riskrules.learn.ensemble.fitting import BinnedEnsemble, fit_boosting, fit_forest
from riskrules.learn.ensemble.to_model import ensemble_model
from riskrules.learn.training import Training
from riskrules.model.metadata import Metadata
from riskrules.pipeline.fitting import training_of
from riskrules.pipeline.opening import opened, without_held_out

Scorer = Callable[[Any], Any]
Learner = Callable[[Any], Scorer]


def config_for(train: Any) -> dict[str, Any]:
    return TARGET | {"features": {"include": [name for name in train if name != "bad"]}}


def _scorer(model: riskrules.Model) -> Scorer:
    return lambda rows: model.score(rows)["pd"]


def tree(algorithm: str) -> Learner:
    return lambda train: _scorer(riskrules.fit(train, config_for(train) | {"tree": {"algorithm": algorithm}}))


def scorecard(train: Any) -> Scorer:
    return _scorer(riskrules.fit(train, config_for(train), model="scorecard"))


def guided_card(train: Any) -> Scorer:
    return _scorer(riskrules.fit(train, config_for(train) | {"scorecard": {"method": "guided"}}, model="scorecard"))


def flags(max_rules: int) -> Learner:
    settings = {"flags": {"max_rules": max_rules}}
    return lambda train: _scorer(riskrules.fit(train, config_for(train) | settings, model="flags"))


def knockouts(train: Any, **settings: float) -> Scorer:
    """Gives whether a row is declined."""
    strategy = riskrules.fit(train, config_for(train) | {"knockouts": settings}, model="strategy")
    return lambda rows: (strategy.score(rows)["decision"] == "decline").to_numpy(bool)


def _challenger(fit: Callable[[Training], BinnedEnsemble]) -> Learner:
    """From the stages of a run that it needs, since the API does not fit a challenger alone."""

    def learn(train: Any) -> Scorer:
        with opened(without_held_out(load_config(config_for(train))), train) as loans:
            _, training = training_of(loans)
        ensemble = fit(training.with_fold_positions())
        metadata = Metadata(spec=loans.spec)
        return lambda rows: riskrules.Model(ensemble_model(ensemble, metadata)).score(rows)["pd"]

    return learn


forest = _challenger(lambda training: fit_forest(training, ForestSettings()))


def boosting(**settings: Any) -> Learner:
    return _challenger(lambda training: fit_boosting(training, BoostingSettings(**settings)))


def _one_hot(rows: Any) -> Any:
    return pd.get_dummies(rows.drop(columns="bad"), dtype=float).to_numpy(float)


def _probability(model: Any, encode: Callable[[Any], Any]) -> Scorer:
    return lambda rows: model.predict_proba(encode(rows))[:, 1]


def _inputs(rows: Any) -> Any:
    return rows.drop(columns="bad")


def sklearn_tree(train: Any) -> Scorer:
    """One-hot categories, native blanks, and the criterion and size that cross-validate best by AUC."""
    base = DecisionTreeClassifier(max_depth=6, min_samples_leaf=max(30, len(train) // 100), random_state=0)
    grid = {"criterion": ["gini", "entropy"], "max_leaf_nodes": [4, 6, 8, 12, 16]}
    search = GridSearchCV(base, grid, scoring="roc_auc", n_jobs=thread_count())
    return _probability(search.fit(_one_hot(train), train["bad"]), _one_hot)


def sklearn_forest(train: Any) -> Scorer:
    ours, leaf = ForestSettings(), max(3, round(len(train) * 0.0005))
    model = RandomForestClassifier(
        ours.trees, max_depth=ours.max_depth, min_samples_leaf=leaf, n_jobs=thread_count(), random_state=0
    )
    return _probability(model.fit(_one_hot(train), train["bad"]), _one_hot)


def lightgbm_boosting(**settings: Any) -> Learner:
    """With our settings, and early stopping on a fifth of the rows."""
    ours = BoostingSettings(**settings)
    equal = {
        "objective": "binary",
        "learning_rate": ours.learning_rate,
        "max_depth": ours.max_depth,
        "num_leaves": 2**ours.max_depth,
        "min_data_in_leaf": ours.min_samples_leaf,
        "feature_fraction_bynode": ours.max_features,
        "lambda_l2": 1,
        "early_stopping_round": ours.patience,
        "num_threads": thread_count(),
        "verbose": -1,
    }

    def learn(train: Any) -> Scorer:
        halves = train_test_split(train, test_size=0.2, stratify=train["bad"], random_state=0)
        fitted, checked = (lightgbm.Dataset(_inputs(rows), rows["bad"]) for rows in halves)
        model = lightgbm.train(equal, fitted, ours.rounds, [checked.set_reference(fitted)])
        return lambda rows: model.predict(_inputs(rows))

    return learn


def optbinning_scorecard(train: Any) -> Scorer:
    categories = list(train.select_dtypes("category"))

    def encode(rows: Any) -> Any:
        return _inputs(rows).astype(dict.fromkeys(categories, object))

    process = BinningProcess(list(_inputs(train)), categorical_variables=categories)
    card = Scorecard(process, LogisticRegression(max_iter=1000))
    return _probability(card.fit(encode(train), train["bad"], metric_missing="empirical"), encode)
