"""The tree diagram: its layout on random trees, and the SVG of fitted ones."""

from itertools import combinations, pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
from support import loans, tiny

from riskrules.report.render.colours import risk_colour, risk_colours
from riskrules.report.render.diagram import tree_svg
from riskrules.report.render.diagram_layout import LINE_HEIGHT, connector, diagram_layout


@pytest.fixture(params=range(20))
def random_tree(request):
    """Each node's children, its lines of text, and the layout. Some boxes are far taller than their children."""
    rng = np.random.default_rng(request.param)
    children = [[]]
    for _ in range(request.param * 2):
        leaf = rng.choice([node for node, own in enumerate(children) if not own])
        count = rng.integers(2, 5)
        children[leaf] = list(range(len(children), len(children) + count))
        children += [[] for _ in range(count)]
    line_counts = rng.choice([2, 3, 4, 25], len(children)).tolist()
    return children, line_counts, diagram_layout(children, line_counts)


def fitted(leaves):
    return tiny(loans(600).to_dict(), tree={"max_leaves": leaves}).content


def test_boxes_hold_their_lines_and_lie_inside_the_canvas(random_tree):
    _, line_counts, layout = random_tree
    for box, count in zip(layout.boxes, line_counts, strict=True):
        assert box.height > count * LINE_HEIGHT
        assert 0 < box.x < box.right < layout.width
        assert 0 < box.y < box.bottom < layout.height


def test_boxes_never_overlap(random_tree):
    *_, layout = random_tree
    for a, b in combinations(layout.boxes, 2):
        assert a.right < b.x or b.right < a.x or a.bottom < b.y or b.bottom < a.y


def test_children_stand_in_order_just_right_of_their_parent(random_tree):
    children, _, layout = random_tree
    for parent, own in zip(layout.boxes, children, strict=True):
        boxes = [layout.boxes[child] for child in own]
        assert all(0 < box.x - parent.right < parent.width / 4 for box in boxes)
        assert all(above.bottom < below.y for above, below in pairwise(boxes))
        assert not boxes or boxes[0].middle_y < parent.middle_y < boxes[-1].middle_y


def test_connectors_join_their_boxes_and_never_meet_another_parents(random_tree):
    children, _, layout = random_tree
    uprights = []
    for parent, own in zip(layout.boxes, children, strict=True):
        paths = [connector(parent, layout.boxes[child]) for child in own]
        for path, child in zip(paths, own, strict=True):
            assert path[0] == (parent.right, parent.middle_y)
            assert path[-1] == (layout.boxes[child].x, layout.boxes[child].middle_y)
            assert all(a[0] == b[0] or a[1] == b[1] for a, b in pairwise(path))
        if paths:
            ys = [y for path in paths for _, y in path]
            uprights.append((parent.right, min(ys), max(ys)))
    for (x, _, bottom), (next_x, next_top, _) in pairwise(sorted(uprights)):
        assert x != next_x or bottom < next_top


@pytest.mark.parametrize("leaves", [1, 2, 12])
def test_the_svg_has_a_box_per_node_with_its_text_inside(leaves):
    model = fitted(leaves)
    svg = ElementTree.fromstring(tree_svg(model))
    assert len(svg.findall("rect[@x]")) == len(model.tree.nodes)
    assert len(svg.findall("polyline")) == len(model.tree.nodes) - 1
    rules = [text.text for text in svg.findall("text[@font-weight='bold']")]
    assert sorted(rules) == sorted(f"Rule {rule.id}" for rule in model.leaves)
    box = None
    for shape in svg:
        if shape.get("rx"):
            box = {name: float(shape.get(name)) for name in ("x", "y", "width", "height")}
        elif shape.tag == "text" and box:
            assert box["x"] < float(shape.get("x")) < box["x"] + box["width"]
            assert box["y"] + 10 < float(shape.get("y")) < box["y"] + box["height"]


def test_the_riskiest_rule_is_red_and_the_safest_blue():
    fills = {}
    for shape in ElementTree.fromstring(tree_svg(fitted(4))):
        if shape.tag == "rect":
            box_fill = shape.get("fill")
        elif shape.tag == "text":
            fills[shape.text] = box_fill
    assert fills["Rule 1"] == f"#{risk_colour(1)}" == "#ee8072"
    assert fills["Rule 4"] == f"#{risk_colour(0)}" == "#abcbe8"


def test_only_a_file_of_its_own_names_the_svg_namespace():
    model = fitted(2)
    assert ElementTree.fromstring(tree_svg(model)).tag == "svg"
    assert ElementTree.fromstring(tree_svg(model, standalone=True)).tag == "{http://www.w3.org/2000/svg}svg"


def test_colours_spread_over_the_rules_although_one_is_extreme():
    pds = [0.01, 0.011, 0.012, 0.013, 0.9]
    assert risk_colours(pds, of_rules=pds) == [risk_colour(step / 4) for step in range(5)]


def test_a_leaf_that_declines_has_a_red_edge_and_marks_have_their_footnote():
    model = tiny(loans(600).to_dict(), tree={"max_leaves": 6}, decisions={"decline_above": 0.2}).content
    svg = ElementTree.fromstring(tree_svg(model))
    declining = [leaf for leaf in model.leaves if leaf.node.decision == "decline"]
    assert len(svg.findall("rect[@stroke='#C0392B']")) == len(declining) > 0
    assert "† also takes a blank, which training did not have." in svg.itertext()
