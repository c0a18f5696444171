"""A studio without a browser: a session on a small table, its forms, and seeded random edits."""

import json
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score
from support import loans

import riskrules
from riskrules.config import load_config
from riskrules.core.errors import InputError
from riskrules.model.store import read_model
from riskrules.pipeline.progress import silent
from riskrules.pipeline.split import write_split
from riskrules.studio import card_edits, strategy_edits, tree_edits
from riskrules.studio.forms import Form
from riskrules.studio.serving import opened_session
from riskrules.studio.views.page import page
from riskrules.studio.views.place import VIEWS, Place

GRADES = ["A", "B", "C", "D", "E"]
COLUMNS = {"grade": {"order": GRADES}, "bureau": {"special": [-9, "NoHit"]}}
POLICY = [
    {"name": "Trusted", "when": "grade = 'A' AND late = 0", "action": "approve"},
    {"name": "High debt", "when": "debt > 65"},
    {"name": "New", "when": "months < 6", "action": "refer"},
]


def mixed_loans(rows=3000, seed=0):
    """With levels, special codes, rare categories, and an input that is seldom blank."""
    rng = np.random.default_rng(seed + 1)
    frame = loans(rows, seed)
    y = frame["y"].to_numpy()
    bureau = (rng.normal(650, 60, rows) - 35 * y).round().astype(int).astype(str)
    bureau[rng.random(rows) < 0.05 + 0.1 * y] = "-9"
    bureau[rng.random(rows) < 0.03] = "NoHit"
    return frame.with_columns(
        grade=np.take(GRADES, np.minimum(rng.binomial(4, 0.35 + 0.15 * y), 4)),
        bureau=bureau,
        job=pl.when(pl.Series(rng.random(rows) < 0.002)).then(pl.lit("Clown")).otherwise("job"),
        debt=pl.when(pl.Series(rng.random(rows) > 0.005)).then("debt"),
    )


def config_file(folder, frame=None, **sections):
    """Without `frame`, the table is `mixed_loans`."""
    settings = {"data": {}, "target": {"column": "y"}}
    if frame is None:
        frame = mixed_loans()
        settings["features"] = {"columns": COLUMNS}
    settings |= sections
    settings["data"] = settings["data"] | {"path": "loans.csv"}
    frame.write_csv(folder / "loans.csv")
    lines = [f"# About {key}.\n{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in settings.items()]
    path = folder / "config.yaml"
    path.write_text("".join(lines), encoding="utf-8")
    return path


@contextmanager
def session_on(folder, frame=None, **sections):
    with opened_session(config_file(folder, frame, **sections), silent) as session:
        yield session


def act(session, action, **fields):
    lists = {name: list(map(str, own if isinstance(own, list) else [own])) for name, own in fields.items()}
    session.act(Form(action=action, revision=session.revision, fields=lists))


def shown(session, view="tree", language="en", **place):
    return page(session, Place(token="token", language=language, view=view, **place))


def screen_tree(session):
    return session.draft.decided("tree").model


def splits(model):
    """By each node's address: the conditions of its branches, its loans and its PD."""
    tree = model.tree
    nodes = {tree.address(trail): tree.nodes[trail[-1]] for trail in tree.walk()}
    return {key: (tuple(map(tree.condition, node.children)), node.rows, node.value) for key, node in nodes.items()}


def _random_parting(rng, parting):
    column = parting.binned.column
    cuts = list(parting.cuts)
    if parting.binned.has_ranges:
        levels = [category.label for category in column.categories]
        new = rng.choice(levels) if levels else round(rng.uniform(column.low, column.high), rng.integers(3))
        position = rng.integers(len(cuts) + 1)
        cuts[position : position + rng.integers(2)] = [new] if rng.random() < 0.8 else []
    places = {}
    for code in parting.placeable_codes:
        part = parting.places.get(code, "")
        places[f"place-{code}"] = rng.integers(parting.part_count + 1) if rng.random() < 0.25 else part
    return {"cut": cuts, **places}


def random_edit(session, rng):
    """An action and its fields, as the page could send them."""
    draft = session.draft
    node = rng.choice(draft.addresses)
    column = str(rng.choice(list(draft.bins.column)))
    binned = draft.bins.binned[draft.bins.position[column]]
    own = tree_edits.nodes_of(draft).get(node)
    split = draft.bins.binned[draft.bins.position[own.split]] if own and own.split else binned
    curve = strategy_edits.curve_of(draft)
    slider = rng.choice(["approved", "not_declined"])
    rule = rng.integers(max(len(draft.config.policy), 1))
    switch = {
        "changed": rng.choice(["enabled", "enabled", "why"]),
        "enabled": rng.choice(["on", ""]),
        "why": rng.choice(["", "a: b # c"]),
    }
    condition = rng.choice([f"debt > {rng.integers(50, 70)}", "job = 'Self' AND late > 1", "bureau = -9", "late >"])
    edits = [
        lambda: ("take_split", {"node": node, "column": column}),
        lambda: (
            "set_split",
            {"node": node, "column": column, **_random_parting(rng, tree_edits.parting_at(draft, node, binned))},
        ),
        lambda: (
            "set_split",
            {
                "node": node,
                "column": split.column.name,
                **_random_parting(rng, tree_edits.parting_at(draft, node, split)),
            },
        ),
        lambda: ("prune", {"node": node}),
        lambda: ("grow", {"node": node, "levels": rng.integers(3)}),
        lambda: ("decide", {"node": node, "decision": rng.choice(["", "approve", "refer", "decline"])}),
        lambda: ("node_reason", {"node": node, "why": "The committee's wish, 理由"}),
        lambda: ("set_bins", {"column": column, **_random_parting(rng, card_edits.parting_of(draft, column))}),
        lambda: ("set_bins", {"column": column, **_random_parting(rng, card_edits.parting_of(draft, column))}),
        lambda: ("free_bins", {"column": column}),
        lambda: ("keep_or_drop", {"column": column, "wish": rng.choice(["keep", "exclude", "free"])}),
        lambda: ("column_reason", {"column": column, "why": rng.choice(["", "null"])}),
        lambda: ("add_rule", {"when": condition, "decision": rng.choice(["decline", "refer", "approve"])}),
        lambda: (
            "change_rule",
            {
                "rule": rule,
                "when": [own.when for own in draft.config.policy[rule:]][:1],
                **switch,
                "remove": rng.choice(["", "", "yes"]),
            },
        ),
        lambda: ("change_knockout", {"rule": rng.integers(2), **switch}),
        lambda: (
            "set_steps",
            {
                "policy": rng.choice(["on", "on", ""]),
                "knockouts": rng.choice(["on", "on", ""]),
                "model": rng.choice(["tree", "tree", "scorecard", "flags", ""]),
            },
        ),
        lambda: ("set_cutoff", {"moved": slider, slider: rng.integers(len(curve.risks)) if curve else 0}),
        lambda: (rng.choice(["undo", "undo", "redo", "save"]), {}),
    ]
    return edits[rng.integers(len(edits))]()


def edit_at_random(session, seed, count):
    """Returns how many edits were taken. One that is refused must change nothing, and every page must render."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        action, fields = random_edit(session, rng)
        before = session.draft
        try:
            act(session, str(action), **fields)
        except InputError:
            assert action != "save"
            assert session.draft is before
        place = {"node": str(fields.get("node", "")), "column": str(fields.get("column", ""))}
        assert "<main" in shown(session, rng.choice(VIEWS), rng.choice(["en", "zh"]), **place)
    return session.revision


def training_figures(model_path, config_path):
    """The three figures, from what `score` and `split` give."""
    folder = config_path.parent
    loaded = load_config(config_path)
    write_split(loaded, out=folder / "samples.csv", overwrite=True)
    is_training = pl.read_csv(folder / "samples.csv")["sample"] == "train"
    frame = pl.read_csv(folder / "loans.csv", infer_schema_length=None).filter(is_training)
    scored = riskrules.load(model_path).score(frame)
    y = frame["y"].to_numpy()
    weights = frame[loaded.config.data.weight].to_numpy() if loaded.config.data.weight else np.ones(len(y))
    approved = (scored["decision"] == "approve").to_numpy() if "decision" in scored else np.ones(len(y), bool)
    return (
        np.average(approved, weights=weights),
        np.average(y[approved], weights=weights[approved]) if approved.any() else np.nan,
        2 * roc_auc_score(y, scored["pd"], sample_weight=weights) - 1 if "pd" in scored else np.nan,
    )


def check_the_run(session):
    """Save and run; every model and figure must be the one on screen."""
    act(session, "save")
    draft = session.draft
    path = session.file.path
    folder = riskrules.run(path, path.parent / "run", quick=True, overwrite=True).folder
    for name in dict.fromkeys(["tree", "scorecard", draft.deployed]):
        own_file = "model.json" if name == "tree" else f"{name}.json"
        model_path = folder / ("strategy.json" if draft.is_in_strategy(name) else own_file)
        stored = read_model(model_path)
        on_screen = draft.decided(name)
        scorer = stored.scorer if draft.is_in_strategy(name) else stored
        if name:
            assert replace(scorer, metadata=on_screen.model.metadata) == on_screen.model
        assert tuple(vars(on_screen.figures).values()) == pytest.approx(
            training_figures(model_path, path), abs=1e-9, nan_ok=True
        )
    if "knockouts" in draft.config.strategy_steps:
        (listed,) = [own.rules for own in read_model(folder / "strategy.json").rule_lists if own.step == "knockouts"]
        acting = [rule for rule, is_on in zip(draft.knockouts, draft.knockouts_on, strict=True) if is_on]
        assert [set(own.conditions) for own in listed] == [set(own.model_conditions(draft.bins)) for own in acting]
    return folder
