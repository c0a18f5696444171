"""Reads a printed rule as a careful person would, from its words and footnotes. It uses nothing of riskrules."""

import ast
import math
import re
from dataclasses import dataclass, field
from fractions import Fraction

# Chinese is first put into the same words as English, in this order.
CHINESE = [
    (r"（特殊值 ([^（）]*) 除外）", r" (except codes \1)"),
    (r"（((?:[^（）]|（[^（）]*）)*) 时除外）", r" (except where \1)"),
    (" 为特殊值 ", " is code "),
    ("或 特殊值 ", "或 code "),
    ("(?<!或)(?<! 是) 缺失", " is missing"),
    ("缺失", "missing"),
    (" 不是 ", " is not "),
    (" 不属于 ", " is none of "),
    (" 是 ", " is "),
    (" 有值", " has a value"),
    (" 无此取值", " has no such value"),
    ("其他取值", "any other"),
    ("未知等级", "an unknown level"),
    (" 且 ", " and "),
    (" 或 ", " or "),
    ("、", ", "),
    ("（", "("),
    ("）", ")"),
]
FOOTNOTES = {
    "mark": r"† also takes a blank, which training did not have\.|† 也包含缺失值；训练集中该列没有缺失值。",
    "count": r".* a fraction is rounded up, and a negative number is read as 0\.|.*小数向上取整，负数视为 0。",
    "listed": r"‡ any other (.+) is a value .*: none of \[(.*)\]\.|‡ (.+) 的“其他取值”.*即不属于 \[(.*)\]。",
    "order": r"The order of (.+) is (.+)\.|(.+) 的顺序为 (.+)。",
    "blank": r"In the data, these codes are blanks: (.+)\.|数据中的以下代码视为缺失：(.+)。",
    "in_sum": r"In a sum, these codes of (.+) are blanks: (.+)\.|在加权和中，(.+) 的以下特殊值视为缺失：(.+)。",
    "unseen": r"In (.+), these codes are blanks, since .*: (.+)\.|(.+) 的以下特殊值未在.*视为缺失：(.+)。",
}


def split_outside_brackets(text, separator):
    parts = [""]
    for piece in text.split(separator):
        is_open = parts[-1].count("(") > parts[-1].count(")")
        if is_open:
            parts[-1] += separator + piece
        else:
            parts.append(piece)
    return parts[1:]


def is_bracketed(text):
    depths = [text[:end].count("(") - text[:end].count(")") for end in range(1, len(text))]
    return text.endswith(")") and all(depths)


@dataclass
class Reader:
    """A loan is a dict from each column's title to None, a number or a text."""

    language: str
    # The whole form has no footnotes. Its reader knows these two from the config.
    orders: dict = field(default_factory=dict)
    called_missing: tuple = ()

    def __post_init__(self):
        self.quotes = []
        self.notes = {kind: {} for kind in FOOTNOTES}

    def learn(self, footnote):
        text = self._without_quotes(footnote)
        kind, match = next((kind, own) for kind, form in FOOTNOTES.items() if (own := re.fullmatch(form, text)))
        *name, items = [group for group in match.groups() if group] or [""]
        values = [self._value(item) for item in re.split(", |、| < ", items)]
        self.notes[kind].setdefault(self._title(name[0]) if name else None, []).extend(values)

    def rule(self, text):
        """A function that tells whether a loan meets the rule."""
        text = self._without_quotes(text)
        for chinese, english in CHINESE if self.language == "zh" else ():
            text = re.sub(chinese, english, text)
        parts = split_outside_brackets(text, " and ")
        tests = [self._condition(part, is_alone=len(parts) == 1) for part in parts]
        return lambda loan: all(test(loan) for test in tests)

    def _without_quotes(self, text):
        def put_aside(match):
            self.quotes.append(ast.literal_eval(match[0]))
            return f"«{len(self.quotes) - 1}»"

        return re.sub(r'"(?:[^"\\]|\\.)*"', put_aside, text)

    def _title(self, text):
        return self.quotes[int(text[1:-1])] if text.startswith("«") else text

    def _value(self, text):
        if text.startswith("«"):
            return self._title(text)
        if re.fullmatch(r"-?\d[\d.]*(e[-+]\d+)?%?", text):
            return float(Fraction(text[:-1]) / 100) if text.endswith("%") else float(text)
        assert re.fullmatch(r"\w*", text), f"{text} needs quotes"
        return text

    def _values(self, text):
        return [self._value(item) for item in re.split(", | or ", text)]

    def _cell(self, loan, name):
        if name not in loan:
            return self._sum(loan, name)
        blank_words = [word for word in self.called_missing if isinstance(word, str)]
        is_blank = loan[name] in [*blank_words, *self.notes["blank"].get(None, ()), *self.notes["unseen"].get(name, ())]
        return None if is_blank else loan[name]

    def _sum(self, loan, formula):
        total = 0.0
        for sign, weight, name in re.findall(r"([+-]) (?:(\S+) \* )?(\w+)", "+ " + formula[1:-1]):
            cell = self._cell(loan, name)
            if cell is None or isinstance(cell, str) or cell in self.notes["in_sum"].get(name, ()):
                return None
            total += float(sign + (weight or "1")) * cell
        return total

    def _is_missing(self, loan, name):
        read = [name] if name in loan else re.findall(r"[a-z]\w*", name)
        return self._cell(loan, name) is None or any(loan[own] in self.called_missing for own in read)

    def _condition(self, text, is_alone):
        has_mark = text.endswith("†")
        text = text.removesuffix("†")
        assert not has_mark or self.notes["mark"], "a mark needs its footnote"
        has_brackets = is_bracketed(text)
        head, *others = split_outside_brackets(text[1:-1] if has_brackets else text, " or ")
        assert is_alone or has_brackets or not others, "'and' beside 'or' can be read two ways"
        assert not (others and re.search(" is (not|none) ", head)), "a denial before 'or' can be read two ways"

        name, first = self._head(head)
        tests = [first]
        subject = name
        for other in others:
            if " is code " in other:
                subject, test = self._head(other)
            else:
                test = self._is(subject, other.removeprefix("is "))
            tests.append(test)
        if has_mark:
            tests.append(self._is(name, "missing"))
        return lambda loan: any(test(loan) for test in tests)

    def _head(self, text):
        """The column's title, and the test."""
        if match := re.fullmatch(r"(.+) \(except where (.+)\)", text):
            name, test = self._head(match[1])
            exception = self._condition(match[2], is_alone=True)
            return name, lambda loan: test(loan) and not exception(loan)
        if match := re.fullmatch(r"(.+) \(except codes? (.+)\)", text):
            name, test = self._head(match[1])
            codes = self._values(match[2])
            return name, lambda loan: test(loan) and self._cell(loan, name) not in codes
        if match := re.fullmatch(r"(.+) has (a|no such) value", text):
            name = self._title(match[1])
            return name, lambda loan: match[2] == "a" and self._cell(loan, name) is not None
        if match := re.fullmatch(r"(.+?) is (.+)", text):
            name = self._title(match[1])
            return name, self._is(name, match[2])
        low, low_sign, name, sign, high = re.fullmatch(r"(?:(\S+) (<=?) )?(.+) (<=|>=|>|=) (\S+)", text).groups()
        name = self._title(name)
        tests = [self._comparison(name, sign, high)]
        if low:
            tests.append(self._comparison(name, low_sign.replace("<", ">"), low))
        return name, lambda loan: all(test(loan) for test in tests)

    def _is(self, name, text):
        if match := re.fullmatch(r"not (.+)|none of \[(.+)\]", text):
            return self._is_none_of(name, self._values(match[1] or match[2]))
        if ", " in text:
            tests = [self._is(name, item) for item in text.split(", ")]
            return lambda loan: any(test(loan) for test in tests)
        if text == "missing":
            return lambda loan: self._is_missing(loan, name)
        if text == "any other‡":
            return self._is_none_of(name, self.notes["listed"][name])
        if text == "an unknown level":
            return self._is_none_of(name, self._order(name))
        value = self._value(text.removeprefix("code "))
        return lambda loan: self._cell(loan, name) == value

    def _is_none_of(self, name, values):
        return lambda loan: self._cell(loan, name) not in [None, *values]

    def _order(self, name):
        return (self.orders | self.notes["order"]).get(name)

    def _comparison(self, name, sign, text):
        order = self._order(name)
        bound = order.index(self._value(text)) if order else self._value(text)
        assert not isinstance(bound, str), "levels need their order"

        def holds(loan):
            cell = self._cell(loan, name)
            if order:
                cell = order.index(cell) if cell in order else None
            if cell is None or isinstance(cell, str):
                return False
            if sign == "=" and self.notes["count"]:
                cell = max(math.ceil(cell), 0)
            return {"<=": cell <= bound, ">=": cell >= bound, ">": cell > bound, "=": cell == bound}[sign]

        return holds
