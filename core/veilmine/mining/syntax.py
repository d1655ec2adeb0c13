"""The one way that rules are written: `age=[60-70) & insulin=Up => readmitted=>30`.

Only ` & ` and ` => ` separate. An item that could be misread is quoted as in CSV. Outside quotes, `*`
stands for any text.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from veilmine.arrays import Bools
from veilmine.data.dataset import item_key, typed_key
from veilmine.errors import InputError

AND, IMPLIES = " & ", " => "
_NEEDS_QUOTES = re.compile(r'(^| )(&|=>)( |$)|^["#]|[*\r\n]')
_TERM = re.compile(r'\s*(?:"((?:[^"]|"")*)"|(?!")(\S.*?))\s*?( & | => |\Z)', re.DOTALL)


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"' if _NEEDS_QUOTES.search(name) else name


def format_items(names: Iterable[str]) -> str:
    return AND.join(map(quote, names))


@dataclass(frozen=True)
class Term:
    """One item, or a pattern for several."""

    text: str
    is_pattern: bool = False

    def __str__(self) -> str:
        return self.text if self.is_pattern else quote(self.text)

    def matches(self, names: Sequence[str]) -> Bools:
        """Which names this term stands for. Letter case counts only where it tells two names apart."""
        if self.is_pattern and self.text == "*":
            return np.ones(len(names), dtype=bool)
        if not self.is_pattern and self.text in names:
            return np.array([name == self.text for name in names], dtype=bool)
        key = item_key(self.text) if self.is_pattern else typed_key(self.text, names)
        pieces = key.split("*") if self.is_pattern else [key]
        # Atomic groups take each middle piece at its first place, so that many stars cannot backtrack.
        middle = "".join(f"(?>.*?{re.escape(piece)})" for piece in pieces[1:-1])
        last = f".*{re.escape(pieces[-1])}" if len(pieces) > 1 else ""
        pattern = re.compile(re.escape(pieces[0]) + middle + last, re.DOTALL)
        return np.array([bool(pattern.fullmatch(item_key(name))) for name in names], dtype=bool)


def parse_sides(text: str) -> list[tuple[Term, ...]]:
    """The terms on each side of each ` => `: one side for an itemset, two for a rule."""
    sides: list[list[Term]] = [[]]
    text, at = text.strip(), 0
    while True:
        match = _TERM.match(text, at)
        quoted, bare, separator = match.groups() if match else (None, None, None)
        if not match or quoted == "" or (bare and re.search(r"^(&|=>)( |$)| (&|=>)$", bare)):
            raise InputError(f"Cannot read {text!r}: write a rule as `a & b => c`, with those spaces.")
        sides[-1].append(Term(bare, "*" in bare) if bare else Term(str(quoted).replace('""', '"')))
        if not separator:
            return [tuple(side) for side in sides]
        if separator == IMPLIES:
            sides.append([])
        at = match.end()


def matching_any(patterns: Iterable[str], names: Sequence[str]) -> Bools:
    """Which names match at least one of these items or item patterns."""
    matched = np.zeros(len(names), dtype=bool)
    for pattern in patterns:
        for side in parse_sides(pattern):
            for term in side:
                matched |= term.matches(names)
    return matched
