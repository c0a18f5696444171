"""An analyst who is faster than the server. Holding the session's lock keeps its answers back."""

import pytest
from studio_edits import POLICY
from studio_page import click, enter, problems, select_node, settled

pytestmark = pytest.mark.xdist_group("studio in a browser")

STRATEGY = {"policy": POLICY, "strategy": ["policy", "tree"], "decisions": {"decline_above": 0.25}}


def rules(session):
    return [(rule.name, rule.when, rule.enabled, rule.why) for rule in session.draft.config.policy]


def test_an_edit_never_goes_to_another_rule_or_node_than_it_was_meant_for(serve, visit):
    session, address = serve(**STRATEGY)
    page = visit(address)
    with session.lock:
        page.click("[id='node-1']")
        page.click("#prune")
    assert "still changing" in problems(settled(page))[0] and session.revision == 0

    click(page, "#view-strategy")
    before = rules(session)
    with session.lock:
        page.click("#rule-0 [name=remove]")
        page.click("#rule-1 [name=enabled]")
    assert "still changing" in problems(settled(page))[0] and rules(session) == before[1:]
    page.click("#rule-0 [name=remove]")
    box = settled(page).locator("#rule-0 [name=remove]").bounding_box()
    page.mouse.move(box["x"] + 5, box["y"] + 5)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert not problems(settled(page)) and rules(session) == before[2:]


def test_nothing_that_a_stale_tab_has_queued_is_done(serve, visit):
    session, address = serve(**STRATEGY)
    first, second = (visit(f"{address}&view=strategy") for _ in range(2))
    before = rules(session)
    click(first, "#rule-0 [name=remove]")
    with session.lock:
        second.fill("#rule-1 [name=when]", "debt > 60")
        second.click("#rule-1 [name=enabled]")
        second.click("#undo", force=True)
    assert "another tab" in problems(settled(second))[-1] and rules(session) == before[1:]
    assert second.input_value("#rule-1 [name=when]") == POLICY[2]["when"]


def test_what_is_entered_meanwhile_counts(serve, visit):
    session, address = serve(**STRATEGY)
    page = visit(address)
    with session.lock:
        for _ in range(3):
            page.press("#decision", "ArrowDown")
    assert settled(page).input_value("#decision") == session.draft.config.hand_tree[0].decision == "decline"

    click(page, "#view-strategy")
    with session.lock:
        page.click("#rule-0 [name=enabled]")
        page.click("#rule-1 [name=enabled]")
        page.locator("#rule-1 [name=why]").press_sequentially("The committee ")
    settled(page).keyboard.type("dropped it")
    save = page.locator("#save").bounding_box()
    click(page, "#save")
    assert [rule[2:] for rule in rules(session)] == [(False, None), (False, "The committee dropped it"), (True, None)]
    assert session.is_saved and page.locator("#save").bounding_box() == save


def test_entries_that_are_not_applied_are_kept_and_marked_but_not_saved(serve, visit):
    session, address = serve(**STRATEGY, hand_tree=[{"node": "root", "split": "debt", "at": [45, 46]}])
    page = visit(address)
    page.fill("#new-cut", "30")
    click(page, "#save")
    assert "not been applied" in problems(page)[0] and page.locator("[data-entered]").count() == 1
    select_node(page, "1")
    assert not page.input_value("#new-cut")
    page.go_back()
    page.wait_for_selector("#node-name:text-is('Node root')")
    page.reload()
    assert page.input_value("#new-cut") == "30"
    page.press("#new-cut", "Escape")
    assert not page.locator("[data-entered]").count()

    # A slider that is refused takes its box back with it.
    page.fill("#editor input.cut >> nth=0", page.input_value("#editor input.cut >> nth=1"))
    assert "two cuts are the same" in problems(settled(page))[0]
    assert page.input_value("#editor [name=cut] >> nth=0") == "45"

    click(page, "#offers a:has-text('late')")
    page.press("#editor input.cut", "ArrowRight")
    assert settled(page).inner_text("#column-name").startswith("Proposal") and session.revision == 0


def test_a_dropped_column_stays_selected(serve, visit):
    session, address = serve()
    page = visit(f"{address}&view=scorecard")
    click(page, "#wish-exclude")
    enter(page, "#column-reason [name=why]", "Not verified")
    config = session.draft.config
    assert config.why == {f"scorecard.{config.scorecard.exclude[0]}": "Not verified"}


def test_apply_alone_changes_no_split(serve, visit):
    nodes = [
        {"node": "root", "split": "job", "groups": [["Office"], ["Self"]], "others": 1},
        {"node": "1", "split": "bureau", "at": [600], "codes": {"-9": 3}, "others": 2},
        {"node": "2", "split": "months", "values": 1, "blanks": 2},
    ]
    session, address = serve(hand_tree=nodes)
    page = visit(address)
    assert "with the others" in page.inner_text("#editor")
    for node in nodes:
        select_node(page, node["node"])
        click(page, "#apply")
        assert session.revision == 0 and page.inner_text("#status") == "That changes nothing."


def test_an_entry_lapses_with_what_it_was_meant_for(serve, visit):
    nodes = [{"node": "root", "split": "debt", "at": [40]}, {"node": "2", "split": "months", "at": [50]}]
    _, address = serve(**STRATEGY, hand_tree=nodes)
    page = visit(address)
    cut = "#editor [name=cut] >> nth=0"
    enter(page, cut, "35")
    page.locator(cut).press_sequentially("1")
    page.press(cut, "Backspace")
    click(page, "#undo")
    assert page.input_value(cut) == "40"

    select_node(page, "2")
    page.fill("#new-cut", "100")
    select_node(page, "root")
    enter(page, "#new-cut", "30")
    select_node(page, "2")
    click(page, "#offers a:has-text('months')")
    assert not page.locator("[data-entered]").count()

    click(page, "#view-strategy")
    enter(page, "#rule-2 [name=when]", "months <")
    page.locator("#rule-2 [name=when]").blur()
    click(settled(page), "#rule-0 [name=remove]")
    assert page.input_value("#rule-1 [name=when]") == "months <"
