"""The scikit-learn estimators."""

import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import loans

from riskrules.sklearn import RuleTreeClassifier, RuleTreeRegressor


@parametrize_with_checks([RuleTreeClassifier(), RuleTreeRegressor()])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("error")
def test_the_classifier_works_in_a_search():
    frame = loans(1500, odds=4).to_pandas()
    x = frame.drop(columns="y")
    y = frame["y"].map({0: "no", 1: "yes"})
    search = GridSearchCV(RuleTreeClassifier(), {"max_depth": [1, 3]}, scoring="roc_auc", cv=3).fit(x, y)
    assert search.best_params_ == {"max_depth": 3}
    assert "debt" in search.best_estimator_.model_.inputs


@pytest.mark.filterwarnings("error")
def test_the_regressor_works_in_a_pipeline():
    x = loans(1500, odds=4).to_pandas()[["debt"]]
    pipeline = make_pipeline(StandardScaler(), RuleTreeRegressor()).fit(x, x["debt"])
    assert pipeline.score(x, x["debt"]) > 0.95
