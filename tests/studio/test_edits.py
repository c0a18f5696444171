"""What each edit does to the draft, and what it leaves alone."""

import os

import numpy as np
import polars as pl
import pytest
from sklearn.tree import DecisionTreeClassifier
from studio_edits import (
    COLUMNS,
    POLICY,
    act,
    config_file,
    mixed_loans,
    random_edit,
    screen_tree,
    session_on,
    shown,
    splits,
)
from support import loans

from riskrules.config import load_config
from riskrules.config.hand_settings import addresses_down_to
from riskrules.core.errors import InputError
from riskrules.pipeline.progress import silent
from riskrules.studio.serving import opened_session
from riskrules.studio.strategy_edits import curve_of
from riskrules.studio.views.place import VIEWS, Place
from riskrules.studio.views.strategy import strategy_view

ALL_ROWS = {"split": {"test": 0}}
HAND_TREE = [
    {"node": "root", "split": "debt", "at": [30, 50], "blanks": 3},
    {"node": "1", "split": "late", "at": [0]},
    {"node": "3", "split": "job", "groups": [["Office", "Other"], ["Sales", "Self"]]},
    {"node": "3.2", "decision": "decline", "why": "Seen"},
]
BY_HAND = {"hand_tree": HAND_TREE, "decisions": {"decline_above": 0.9}}


def split_columns(session):
    return {key: conditions[0].column for key, (conditions, _, _) in splits(screen_tree(session)).items() if conditions}


def test_an_edit_changes_no_other_branch_and_no_other_model(tmp_path):
    rng = np.random.default_rng(0)
    taken = 0
    with session_on(tmp_path, knockouts={"max_rules": 3}, strategy=["knockouts", "tree"]) as session:
        card = session.draft.card.card
        while taken < 40:
            action, fields = random_edit(session, rng)
            if "node" not in fields:
                continue
            before = splits(screen_tree(session))
            try:
                act(session, action, **fields)
            except InputError:
                continue
            after = splits(screen_tree(session))
            others = [key for key in before | after if fields["node"] not in addresses_down_to(key)]
            assert [after[key] for key in others] == [before[key] for key in others]
            taken += 1
        assert session.draft.card.card == card


def test_the_best_splits_are_scikit_learns(tmp_path):
    frame = loans(3000).select("debt", "late", pl.col("noise").round(1), "y")
    tree = {"max_bins": None, "min_samples_leaf": 40}
    with session_on(
        tmp_path, frame, **ALL_ROWS, tree=tree, hand_tree=[{"node": "root", "split": "debt", "at": 41.23}]
    ) as session:
        found = session.draft.search_at("2").best_splits
    rows = frame.filter(pl.col("debt") > 41.23)
    expected = []
    for position, name in enumerate(["debt", "late", "noise"]):
        stump = (
            DecisionTreeClassifier(criterion="entropy", max_depth=1, min_samples_leaf=40)
            .fit(rows.select(name).to_numpy(), rows["y"])
            .tree_
        )
        impurity = stump.impurity * stump.n_node_samples
        expected.append((1 - impurity[1:].sum() / impurity[0], position, stump.n_node_samples[1]))
    expected.sort(reverse=True)
    assert np.array([(own.gain_share, own.position, own.stats[0, 0]) for own in found]) == pytest.approx(
        np.array(expected)
    )


def test_branches_keep_what_lies_below_them_unless_they_are_cut_in_two_or_merged(tmp_path):
    with session_on(tmp_path, **BY_HAND) as session:
        act(session, "set_split", node="root", column="debt", cut=[33.3, 50], **{"place-0": 2})
        assert split_columns(session) == {"root": "debt", "1": "late", "3": "job"}
        act(session, "set_split", node="root", column="debt", cut=[33.3, 50, 40], **{"place-0": 2})
        assert split_columns(session) == {"root": "debt", "1": "late", "4": "job"}
        assert (session.draft.config.hand_tree[-1].node, session.draft.config.hand_tree[0].blanks) == ("4.2", 4)
        assert "gone" not in str(session.status)
        act(session, "set_split", node="root", column="debt", cut=[33.3, 40, 50], remove=0)
        assert split_columns(session) == {"root": "debt", "3": "job"} and "gone" in str(session.status)
        act(session, "take_split", node="root", column="late")
        assert split_columns(session) == {"root": "late"}


def test_a_decision_never_passes_to_other_loans(tmp_path):
    nodes = [{"node": "root", "split": "months", "at": [60, 120], "blanks": 4}]
    nodes += [{"node": node, "decision": "decline"} for node in ("2", "4")]
    with session_on(tmp_path, hand_tree=nodes, decisions={"decline_above": 1}) as session:
        for cuts, blanks, declined in (
            ([70, 120], 3, "24"),
            ([30, 60, 120], 2, "3"),
            ([120, 200], 3, "4"),
            ([60, 120], 1, ""),
            ([119.5, 200], 3, "24"),
            ([120.5, 200], 3, "4"),
        ):
            act(session, "set_split", node="root", column="months", cut=cuts, **{"place-0": blanks})
            assert [node.node for node in session.draft.config.hand_tree if node.decision] == list(declined)
            act(session, "undo")


def test_ranges_that_overlap_only_where_no_loan_lies_are_unrelated(tmp_path):
    nodes = [
        {"node": "root", "split": "late", "at": [0.5, 1.5]},
        {"node": "2", "decision": "approve", "why": "One slip"},
    ]
    with session_on(tmp_path, hand_tree=nodes, decisions={"decline_above": 0.1}) as session:
        act(session, "set_split", node="root", column="late", cut=[1, 3])
        assert len(session.draft.config.hand_tree) == 1 and "Decisions or reasons" in str(session.status)
        act(session, "undo")
        act(session, "decide", node="2", decision="decline")
        assert session.draft.config.hand_tree[1].why is None
        act(session, "prune", node="root")
        assert "Decisions or reasons" in str(session.status)


def test_a_reason_from_the_file_goes_with_its_split(tmp_path):
    with session_on(
        tmp_path, overrides=[{"node": "root", "split": "debt", "at": 45, "why": "Our debt limit"}]
    ) as session:
        act(session, "prune", node="1")
        assert session.draft.config.hand_tree[0].why == "Our debt limit"
        act(session, "take_split", node="root", column="late")
        assert session.draft.config.hand_tree[0].why is None and "reason is removed" in str(session.status)
        act(session, "node_reason", node="root", why="Grades first")
        act(session, "take_split", node="root", column="grade")
        assert session.draft.config.hand_tree[0].why == "Grades first"


def test_a_file_that_ends_in_a_block_of_text_is_saved(tmp_path):
    path = config_file(tmp_path)
    path.write_text(path.read_text() + "report:\n  purpose: |\n    Home loans")
    with opened_session(path, silent) as session:
        act(session, "prune", node="1")
        act(session, "save")
    assert "    Home loans\nhand_tree:" in path.read_text()


def test_a_knockout_adds_the_blanks_that_are_referred_for_its_sake(tmp_path):
    rules = [{"when": {"column": "debt", "above": 60}}]
    with session_on(tmp_path, **ALL_ROWS, knockouts={"rules": rules}) as session:
        (row,) = strategy_view(session.draft, Place(token="", language="en", view="strategy")).knockouts
    debt = mixed_loans()["debt"]
    assert (row.hits.loans, row.adds.loans) == ((debt > 60).sum(), (debt > 60).sum() + debt.null_count())


def test_a_move_that_empties_a_lower_branch_is_refused(tmp_path):
    nodes = [{"node": "root", "split": "debt", "at": 50}, {"node": "1", "split": "debt", "at": 40}]
    with session_on(tmp_path, hand_tree=nodes) as session:
        with pytest.raises(InputError, match="node 1 splits on debt, but none .* in branch 2"):
            act(session, "set_split", node="root", column="debt", cut=35)
        assert session.revision == 0


def test_a_lower_nodes_decision_stands(tmp_path):
    with session_on(tmp_path, **BY_HAND) as session:
        act(session, "decide", node="3", decision="refer")
        tree = screen_tree(session).tree
        decisions = {tree.address(trail): tree.nodes[trail[-1]].decision for trail in tree.walk()}
        assert (decisions["2"], decisions["3.1"], decisions["3.2"]) == ("approve", "refer", "decline")
        assert str(session.status).endswith("a decision of their own: 3.2.")


def test_a_ban_holds(tmp_path):
    with session_on(tmp_path, overrides=[{"node": "root", "ban": ["debt", "grade", "late"]}]) as session:
        act(session, "grow", node="root", levels=2)
        assert len(split_columns(session)) > 2 and not {"debt", "grade", "late"} & set(split_columns(session).values())
        assert 'value="debt"' not in shown(session)
        with pytest.raises(InputError, match="bans debt at node 1"):
            act(session, "set_split", node="1", column="debt", cut=40)


def test_a_broken_monotone_setting_is_a_warning(tmp_path):
    with session_on(tmp_path, features={"columns": COLUMNS | {"debt": {"monotone": "decreasing"}}}) as session:
        assert "is monotone" not in shown(session)
        act(session, "set_split", node="root", column="debt", cut=50)
        assert all("debt is monotone decreasing, but from node 1 to 2" in shown(session, view) for view in VIEWS)


def test_held_out_rows_change_nothing_on_screen(tmp_path):
    frame = mixed_loans().with_columns(part=pl.Series(["train", "train", "test"] * 1000))
    is_test = pl.col("part") == "test"
    other = frame.with_columns(
        pl.when(is_test)
        .then(pl.col("y", "debt", "late", "job").reverse())
        .otherwise(pl.col("y", "debt", "late", "job"))
    )
    pages = []
    for own in (frame, other):
        sections = {"split": {"column": "part"}, "features": {"columns": COLUMNS}, "policy": POLICY}
        with session_on(tmp_path, own, **sections) as session:
            act(session, "set_split", node="1", column="debt", cut=41.23)
            act(session, "add_rule", when="late > 2", decision="refer")
            act(session, "set_cutoff", moved="approved", approved=2)
            pages.append([shown(session, view) for view in VIEWS])
    assert pages[0] == pages[1]


@pytest.mark.parametrize("model", ["tree", "scorecard"])
def test_each_point_of_the_curve_is_what_sliding_there_gives(tmp_path, model):
    with session_on(tmp_path, **BY_HAND, policy=POLICY, strategy=["policy", model]) as session:
        curve = curve_of(session.draft)
        for point in np.unique(np.linspace(0, len(curve.risks) - 1, 6).astype(int)):
            act(session, "set_cutoff", moved="approved", approved=point)
            figures = session.draft.decided(model).figures
            assert (figures.approval_rate, figures.default_rate) == pytest.approx(
                (curve.approval_rates[point], curve.default_rates[point])
            )
            assert curve_of(session.draft).approved == point


def test_what_a_rule_adds_is_what_switching_it_changes(tmp_path):
    sections = {"policy": POLICY, "knockouts": {"max_rules": 3}, "strategy": ["policy", "knockouts", "tree"]}
    with session_on(tmp_path, **ALL_ROWS, **sections, decisions={"decline_above": 0.4}) as session:

        def rows():
            view = strategy_view(session.draft, Place(token="", language="en", view="strategy"))
            return [*view.policy, *view.knockouts]

        approved = session.draft.decided("tree").figures.approval_rate
        for index, row in enumerate(rows()):
            if index < len(POLICY):
                act(session, "change_rule", rule=index, changed="enabled")
            else:
                act(session, "change_knockout", rule=index - len(POLICY), changed="enabled")
            change = 3000 * (session.draft.decided("tree").figures.approval_rate - approved)
            assert row.adds.loans == pytest.approx(-change if row.decision == "approve" else change)
            assert rows()[index].adds == row.adds
            act(session, "undo")
        assert sum(row.adds.loans > 0 for row in rows()) > 3


def test_a_typed_rule_gets_the_checks_of_a_run(tmp_path):
    frame = loans(2000).with_columns(gender=pl.Series(["male", "female"] * 1000))
    with session_on(tmp_path, frame) as session:
        for when, cause in {
            "gender = 'male'": "protected",
            "sqrt(debt) > 7": "exported exactly",
            "": "type a condition",
            "NOT " * 900 + "late > 1": "nested too deeply",
            "debt > 1; DROP TABLE x": "one condition",
        }.items():
            with pytest.raises(InputError, match=cause):
                act(session, "add_rule", when=when, decision="decline")
        assert session.is_saved


def test_undoing_everything_saves_the_file_as_it_was(tmp_path):
    with session_on(tmp_path) as session:
        path = session.file.path
        path.chmod(0o640)
        before = path.read_bytes()
        act(session, "prune", node="1")
        act(session, "save")
        assert path.read_bytes().startswith(before) and load_config(path).config.hand_tree
        act(session, "undo")
        assert not session.is_saved
        act(session, "save")
        assert path.read_bytes() == before and path.stat().st_mode & 0o777 == 0o640
        assert session.close() is None and sorted(os.listdir(tmp_path)) == ["config.yaml", "loans.csv"]


@pytest.mark.parametrize("action", ["save", "run"])
def test_a_file_that_has_changed_is_neither_saved_nor_run(tmp_path, action):
    with session_on(tmp_path) as session:
        act(session, "prune", node="1")
        theirs = session.file.path.read_text() + "name: Theirs\n"
        session.file.path.write_text(theirs)
        with pytest.raises(InputError, match="has changed"):
            act(session, action)
        assert session.file.path.read_text() == theirs and not session.run
        assert load_config(session.close()).config.hand_tree == session.draft.config.hand_tree


def test_edits_that_an_anchor_would_spread_are_saved_as_a_copy(tmp_path):
    path = config_file(tmp_path, loans(2000))
    text = path.read_text() + "scorecard:\n  bins:\n    debt: &cuts [30, 50]\n    months: *cuts\n"
    path.write_text(text)
    with opened_session(path, silent) as session:
        act(session, "set_bins", column="debt", cut=40)
        with pytest.raises(InputError, match="anchors"):
            act(session, "save")
        assert path.read_text() == text and "Save a copy" in shown(session)
        assert load_config(session.close()).config.model_dump() == session.draft.config.model_dump()


def test_changed_data_are_a_warning(tmp_path):
    with session_on(tmp_path) as session:
        assert "The data have changed" not in shown(session)
        mixed_loans(seed=1).write_csv(tmp_path / "loans.csv")
        assert "The data have changed" in shown(session)


def test_a_rule_without_a_name_does_not_show_its_sql_to_applicants(tmp_path):
    with session_on(tmp_path, policy=[{"name": "Rule 2", "when": "late > 3"}]) as session:
        act(session, "add_rule", when="debt > 70", decision="decline")
        added = session.draft.config.policy[1]
        assert (added.name, added.reason) == ("Rule 3", "The application falls under a rule of the credit policy")


def test_an_oblique_tree_is_shown_but_not_edited(tmp_path):
    with session_on(tmp_path, loans(2000), tree={"algorithm": "oblique"}) as session:
        assert all("For reading only" in shown(session, node=node) for node in session.draft.addresses)
        with pytest.raises(InputError, match="oblique"):
            act(session, "prune", node="root")


def test_a_tree_without_a_split_and_a_table_without_a_card(tmp_path):
    with session_on(tmp_path, loans(2000).select("noise", "y")) as session:
        assert "no column carries enough information" in shown(session, "scorecard")
        assert session.draft.addresses == ["root"] and "Cut-off" in shown(session, "strategy")
        act(session, "set_split", node="root", column="noise", cut=0)
        assert session.draft.addresses == ["root", "1", "2"]
