"""Each job of the studio, in Chromium. Counts are checked against the table."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from studio_edits import POLICY, mixed_loans, screen_tree, splits, training_figures
from studio_page import changes, choose, click, column_of, enter, figures, problems, select_node, settled

from riskrules.config import load_config

pytestmark = pytest.mark.xdist_group("studio in a browser")

ALL_ROWS = {"split": {"test": 0}}
LOANS = mixed_loans()
DECIDED = {"decisions": {"decline_above": 0.25}}


def counts(*conditions):
    return [f"{len(LOANS.filter(condition)):,}" for condition in conditions]


def rate(condition):
    return f"{LOANS.filter(condition)['y'].mean():.1%}"


def test_shaping_the_tree(serve, visit):
    session, address = serve(**ALL_ROWS)
    page = visit(address)
    debt = pl.col("debt")
    assert "These figures flatter" in page.inner_text("#figures")
    assert f"3,000 loans · Default rate {rate(True)}" in page.inner_text("#node-figures")
    gains = [float(text.strip("%")) for text in column_of(page, "#offers", 2)[:3]]
    assert len(column_of(page, "#offers", 1)) == 7 and gains == sorted(gains, reverse=True)
    start = figures(page)

    click(page, "#offers button[value=debt]")
    assert page.inner_text("#status").startswith("Split node root on debt.")
    assert page.locator("#panel figure svg rect").count() > 10
    page.select_option("#place-0", label="1")
    enter(page, "#editor [name=cut] >> nth=0", "47.35")
    assert column_of(page, "#branches", 3) == counts((debt <= 47.35) | debt.is_null(), debt > 47.35)
    enter(page, "#new-cut", "60")
    page.select_option("#place-0", label="a new one")
    click(page, "#apply")
    assert column_of(page, "#branches", 3) == counts(
        debt <= 47.35, debt.is_between(47.351, 60), debt > 60, debt.is_null()
    )
    assert "Node 4 is thin" in page.inner_text("#warnings")

    page.press("#editor input.cut >> nth=1", "ArrowRight")
    moved = float(settled(page).input_value("#editor [name=cut] >> nth=1"))
    assert moved > 60 and column_of(page, "#branches", 3)[2:3] == counts(debt > moved)
    page.select_option("#place-0", label="3")
    click(page, "#editor [name=remove] >> nth=1")
    assert column_of(page, "#branches", 3) == counts(debt <= 47.35, (debt > 47.35) | debt.is_null())
    assert not page.locator("#warnings li").count()

    select_node(page, "1")
    click(page, "#offers a:has-text('job')")
    for job, branch in {"Office": "1", "Sales": "2", "Self": "a new one", "Other": "1"}.items():
        page.get_by_label(job, exact=True).select_option(label=branch)
    click(page, "#apply")
    assert column_of(page, "#branches", 3)[1:2] == counts((debt <= 47.35) & (pl.col("job") == "Sales"))

    first = {key: own for key, own in splits(screen_tree(session)).items() if key[0] == "1"}
    select_node(page, "2")
    click(page, "#grow")
    assert page.locator("[id='node-2.1.1']").count()
    click(page, "#prune")
    assert not page.locator("[id='node-2.1']").count()
    assert first.items() <= splits(screen_tree(session)).items()

    choose(page, "#decision", "decline")
    enter(page, "#node-reason [name=why]", "Too much debt")
    assert figures(page)[:2] == [
        f"{(LOANS['debt'] <= 47.35).sum() / 3000:.1%}",
        f"{LOANS.filter(debt <= 47.35)['y'].mean():.2%}",
    ]
    assert changes(page)[0] == f"{100 * ((LOANS['debt'] <= 47.35).sum() / 3000 - 1):+.1f} points"

    edited = figures(page)
    page.reload()
    assert figures(page) == edited and page.input_value("#node-reason [name=why]") == "Too much debt"
    steps = len(session.done)
    for _ in range(steps):
        click(page, "#undo")
    assert figures(page) == start and page.inner_text("#saved") == "config.yaml"
    for _ in range(steps):
        click(page, "#redo")
    click(page, "#save")
    assert figures(page) == edited
    assert "  - {node: 2, decision: decline, why: Too much debt}\n" in session.file.path.read_text()


def test_shaping_the_card(serve, visit):
    session, address = serve(**ALL_ROWS)
    page = visit(address)
    tree = screen_tree(session)
    months = pl.col("months")
    click(page, "#view-scorecard")
    click(page, "#columns a:text-is('debt')")
    bins = len(column_of(page, "#bins", 3))
    click(page, "#editor [name=remove] >> nth=0")
    assert len(column_of(page, "#bins", 3)) == bins - 1
    before = page.input_value("#editor [name=cut] >> nth=0")
    page.press("#editor input.cut >> nth=0", "ArrowLeft")
    moved = settled(page).input_value("#editor [name=cut] >> nth=0")
    assert float(moved) < float(before) and column_of(page, "#bins", 3)[:1] == counts(pl.col("debt") <= float(moved))

    click(page, "#columns a:text-is('months')")
    while page.locator("#editor [name=remove]").count():
        click(page, "#editor [name=remove] >> nth=0")
    page.select_option("#place-0", label="its own")
    enter(page, "#new-cut", "99.5")
    assert column_of(page, "#bins", 3) == counts(months <= 99.5, months > 99.5, months.is_null())
    assert column_of(page, "#bins", 4)[2] == rate(months.is_null())
    page.select_option("#place-0", label="1")
    click(page, "#apply")
    assert column_of(page, "#bins", 3) == counts((months <= 99.5) | months.is_null(), months > 99.5)
    click(page, "#free-bins")
    assert "months" not in session.draft.config.scorecard.bins

    click(page, "#columns a:text-is('job')")
    for job, number in {"Office": "1", "Sales": "1", "Self": "1", "Other": "2"}.items():
        page.get_by_label(job, exact=True).select_option(label=number)
    click(page, "#apply")
    assert column_of(page, "#bins", 3)[1:2] == counts(pl.col("job") == "Other")

    click(page, "#columns a:text-is('late')")
    gini = figures(page)[2]
    click(page, "#wish-exclude")
    enter(page, "#column-reason [name=why]", "Not delivered")
    assert page.inner_text("#column-state").startswith("Dropped") and figures(page)[2] < gini
    click(page, "#columns a:text-is('noise')")
    assert page.inner_text("#column-state").startswith("Dropped") and not page.input_value("#column-reason [name=why]")
    click(page, "#wish-keep")
    assert page.inner_text("#column-state") == "On the card."
    click(page, "#save")
    saved = load_config(session.file.path).config
    assert (saved.scorecard.keep, saved.scorecard.exclude, saved.why) == (
        ("noise",),
        ("late",),
        {"scorecard.late": "Not delivered"},
    )
    assert screen_tree(session) == tree


def test_shaping_the_strategy(serve, visit):
    session, address = serve(**ALL_ROWS, policy=POLICY[1:], strategy=["policy"])
    page = visit(address)
    click(page, "#view-strategy")
    stopped = ((pl.col("debt") > 65) | (pl.col("months") < 6)).fill_null(False)
    late = pl.col("late") >= 3
    enter(page, "#add-rule [name=when]", "LATE >= 3")
    assert page.locator("#rule-2 > .number").all_inner_texts() == [
        f"{counts(own)[0]}\n{rate(own)}" for own in (late, late & ~stopped)
    ]
    assert not page.input_value("#add-rule [name=when]")
    click(page, "#rule-0 [name=enabled]")
    enter(page, "#rule-1 [name=when]", "months < 12")
    assert figures(page)[0] == f"{len(LOANS.filter(~late & (pl.col('months') < 12).not_().fill_null(True))) / 3000:.1%}"

    click(page, "#seek button")
    conditions = page.locator("#knockouts form > div > p").all_inner_texts()
    adds = int(page.inner_text("#knockout-0 > .number >> nth=1").split()[0])
    approved = session.draft.decided(None).figures.approval_rate
    click(page, "#knockout-0 [name=enabled]")
    assert adds > 0 and session.draft.decided(None).figures.approval_rate >= approved + (adds - 0.5) / 3000
    click(page, "#rule-2 [name=remove]")
    assert page.locator("#knockouts form > div > p").all_inner_texts() == conditions

    choose(page, "#steps [name=model]", "scorecard")
    assert not problems(page)
    page.fill("#approved input[type=range]", "40")
    promised = re.search(r": (.+%) of the loans, of which (.+%) default", settled(page).inner_text("#approved output"))
    assert figures(page)[:2] == list(promised.groups())
    page.fill("#not_declined input[type=range]", "60")
    assert figures(settled(page))[:2] == list(promised.groups())
    cutoffs = session.draft.decided("scorecard").model.cutoffs
    assert cutoffs.decline_below < cutoffs.refer_below
    assert not problems(page)


def random_click(page, rng):
    view = rng.choice(["tree", "tree", "scorecard", "strategy"])
    click(page, f"#view-{view}")

    def any_of(selector):
        found = page.locator(selector)
        return found.nth(int(rng.integers(found.count()))) if found.count() else None

    if link := any_of("#diagram a, #columns a"):
        link.click()
    kind = rng.choice(["button", "button", "range", "select", "text"])
    selectors = {
        "button": "main button:visible:not([aria-disabled=true], #seek *), main [type=checkbox]",
        "range": "main [type=range]:enabled",
        "select": "main select",
        "text": "#new-cut, #add-rule [name=when]",
    }
    settled(page)
    if not (control := any_of(selectors[kind])):
        return
    if kind == "button":
        control.click()
    elif kind == "range":
        control.fill(str(rng.integers(int(control.get_attribute("max")) + 1)))
    elif kind == "select":
        control.select_option(index=int(rng.integers(control.locator("option").count())))
        if settled(page).locator("#apply").count():
            page.click("#apply")
    else:
        number = round(rng.uniform(1, 70), 2)
        control.fill(f"debt > {number}" if view == "strategy" else str(number))
        control.press("Enter")
    settled(page)


def test_a_run_gives_what_random_edits_left_on_screen(serve, visit):
    sections = DECIDED | {"policy": POLICY, "knockouts": {"max_rules": 3}, "strategy": ["policy", "knockouts", "tree"]}
    session, address = serve(**sections, challengers=False, report={"bootstraps": 0})
    page = visit(address)
    rng = np.random.default_rng(0)
    while session.revision < 14:
        random_click(page, rng)
    click(page, "#view-strategy")
    choose(page, "#steps [name=model]", "tree")
    click(page, "#view-tree")
    assert session.draft.config.hand_tree and page.inner_text("#run") == "Save and run"

    with page.context.expect_page() as opening:
        page.click("#run")
    report = opening.value
    assert "The report will open here" in report.inner_text("#progress")
    click(page, "#save")
    assert "Wait until it has ended" in problems(page)[0]
    report.wait_for_selector("#progress li")
    report.wait_for_selector("#by_hand", state="attached", timeout=300_000)

    (folder,) = Path("runs").iterdir()
    approval_rate, default_rate, gini = training_figures(folder, session.file.path)
    assert figures(page) == [f"{approval_rate:.1%}", f"{default_rate:.2%}", f"{gini:.3f}"]
    drawn = [text for text in page.locator("#diagram text:not([text-anchor=end])").all_text_contents() if text]
    assert drawn == report.locator("#tree svg text").all_text_contents()


def test_a_refused_edit_says_why_in_place_and_loses_nothing(serve, visit):
    session, address = serve(**DECIDED, policy=POLICY[1:2], strategy=["policy", "tree"])
    page = visit(address)
    click(page, "#offers button[value=debt]")
    before = figures(page)
    for text, cause in {"1,000": "is no number", "5000": "none of its training loans"}.items():
        enter(page, "#new-cut", text)
        assert cause in page.inner_text("#editor .problem") and page.input_value("#new-cut") == text
    click(page, "#view-strategy")
    page.fill("#add-rule [name=name]", "Mine")
    for text, cause in {
        "debt >": "not valid SQL",
        "dept > 1": "Did you mean 'debt'",
        "y = 1": "is the outcome",
    }.items():
        enter(page, "#add-rule [name=when]", text)
        assert cause in page.inner_text("#add-rule .problem") and page.input_value("#add-rule [name=when]") == text
    assert figures(page) == before and session.revision == 1

    enter(page, "#rule-0 [name=why]", "Another edit")
    assert page.input_value("#add-rule [name=name]") == "Mine" and not problems(page)
    click(page, "#steps [name=policy]")
    choose(page, "#steps [name=model]", "")
    assert (
        "at least one step" in page.inner_text("#steps .problem") and page.input_value("#steps [name=model]") == "tree"
    )

    session.file.path.write_text(session.file.path.read_text() + "# A colleague was here.\n")
    click(page, "#save")
    assert "has changed since it was opened" in page.inner_text("#commands .problem")
    click(page, "#copy")
    assert load_config("config.studio-1.yaml").config.hand_tree and not load_config("config.yaml").config.hand_tree


def test_a_second_tab_cannot_edit_what_it_has_not_seen(serve, visit):
    session, address = serve()
    first = visit(address)
    second = visit(address)
    select_node(second, "1")
    click(first, "#offers button[value=job]")
    click(second, "#grow")
    assert "another tab" in problems(second)[0] and session.revision == 1
    assert figures(second) == figures(first)
    click(second, "#grow")
    assert session.revision == 2 and not problems(second)


def test_the_keyboard_alone(serve, visit):
    session, address = serve(**DECIDED)
    page = visit(address)

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)
            settled(page)

    def tab_to(selector):
        for _ in range(60):
            press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab does not reach {selector}")

    tab_to("#diagram a")
    press("ArrowRight", "ArrowRight", "ArrowLeft", "ArrowDown")
    assert page.inner_text("#node-name") == "Node 2"
    tab_to("#grow")
    press("Enter")
    assert session.revision == 1 and page.evaluate("document.activeElement.id") == "grow"
    press("Control+z")
    assert not session.done
    press("Control+y")
    tab_to("#node-reason [name=why]")
    page.keyboard.type("Typed")
    press("Control+s")
    assert "why: Typed" in session.file.path.read_text()
    tab_to("#take tr:nth-child(2) button")
    press("Space")
    assert page.inner_text("#status").startswith("Split node 2")
    tab_to("#view-strategy")
    press("Enter")
    tab_to("#approved [type=range]")
    press("Home", "ArrowRight")
    assert (
        page.inner_text("#approved output").count(figures(page)[0])
        and page.input_value("#approved [type=range]") == "1"
    )


def test_names_stay_text(serve, visit):
    name = """<img src=x onerror=alert(1)>"'&{0}"""
    category = "</td><script>alert(2)</script>"
    frame = LOANS.select(pl.col("job").replace("Self", category).alias(name), "debt", "y")
    session, address = serve(frame, name=name, **DECIDED)
    page = visit(address)
    page.locator("#offers tr", has_text="onerror").get_by_role("button").click()
    enter(settled(page), "#node-reason [name=why]", name)
    assert page.inner_text("h1") == name and category in page.inner_text("#editor")
    click(page, "#view-scorecard")
    click(page, "#columns a:has-text('onerror')")
    click(page, "#wish-keep")
    assert page.inner_text("#status") == f"Kept {name}."
    click(page, "#view-strategy")
    page.fill("#add-rule [name=name]", category)
    quoted = name.replace('"', '""')
    enter(page, "#add-rule [name=when]", f"\"{quoted}\" = '{category}'")
    assert category in page.inner_text("#rule-0") and not page.locator("body img, body script").count()
    click(page, "#save")
    assert load_config(session.file.path).config.hand_tree[0].why == name


def test_chinese(serve, visit):
    jobs = {"Office": "职员", "Sales": "销售", "Self": "个体", "Other": "其他", "Clown": "小丑"}
    frame = LOANS.select(负债率="debt", 职业=pl.col("job").replace(jobs), 违约="y")
    _, address = serve(
        frame,
        name="贷款",
        target={"column": "违约"},
        report={"language": "zh"},
        knockouts={},
        strategy=["knockouts", "tree"],
        **DECIDED,
    )
    page = visit(address)
    enter(page, "#new-cut", "很多")
    assert problems(page)
    for view in ("tree", "scorecard", "strategy"):
        words = set(re.findall(r"[A-Za-z]{2,}", page.inner_text("body")))
        click(page, f"#view-{view}")
        words |= set(re.findall(r"[A-Za-z]{2,}", page.inner_text("body")))
        assert words <= {"English", "config", "yaml", "PD", "Gini", "IV", "WOE", "root"}
    click(page, "#language")
    assert page.inner_text("#undo") == "Undo" and page.get_attribute("html", "lang") == "en"
