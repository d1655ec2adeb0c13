"""One column's way from spellings to values: marks, recodes, roll-ups, bins and labels."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from veilmine.data.bins import NUMBER, QUANTILE_LABEL, bin_labels, show, to_number
from veilmine.data.cells import Cells, read_values
from veilmine.data.dataset import clean, item_key, whole
from veilmine.data.icd import roll_up
from veilmine.data.options import InputOptions
from veilmine.data.text import refusal

if TYPE_CHECKING:
    from veilmine.data.schema import Column

_PRESENT = {"1", "true", "t", "yes", "y", "x"}
_ABSENT = {"", "0", "false", "f", "no", "n"}


@dataclass(frozen=True, eq=False)
class Reading:
    """For each of a column's spellings, its item (empty for none) and what a release shows."""

    items: list[str]
    shown: list[str]
    is_text: bool


@dataclass(frozen=True, eq=False)
class MinedColumn:
    name: str
    cells: Cells
    options: InputOptions
    steps: "Column | None" = None
    key: Callable[[str], str] = item_key

    def read(self, *, is_text: bool, cuts: Sequence[str] = ()) -> Reading:
        values, is_text = self._plain(self.cells.spellings, is_text)
        if not self.steps or not self.steps.rewrites:
            if self.options.one_hot:
                return Reading([self._flag(value) for value in values], self.cells.spellings, is_text=False)
            return Reading(
                [value and f"{self.name}={value}" for value in values], self.cells.spellings, is_text
            )
        self._check_settles(is_text, cuts)
        new = self._rewrite(values, is_text, cuts)
        shown = [now if old else raw for raw, old, now in zip(self.cells.spellings, values, new, strict=True)]
        ignored = set(map(self.key, self._ignored))
        items = [f"{self.name}={now}" if now and self.key(now) not in ignored else "" for now in new]
        return Reading(items, shown, is_text)

    def numbers(self) -> list[float | None]:
        """Each spelling's number. None for no value, and in a release, which holds bins already."""
        values, is_text = self._plain(self.cells.spellings, is_text=False)
        values = self._translate(values, self.steps.recode if self.steps else {}, is_text)
        if self._are_quantile_bins(values):
            return [None] * len(values)
        return [to_number(value, self.name) if value else None for value in values]

    @property
    def _ignored(self) -> tuple[str, ...]:
        return (*self.options.ignore_values, *(self.steps.ignore if self.steps else ()))

    @property
    def _is_binned(self) -> bool:
        return bool(self.steps and (self.steps.bins or self.steps.quantiles))

    def _plain(self, spellings: Iterable[str], is_text: bool) -> tuple[list[str], bool]:
        marks = (*self.options.missing, *self._ignored, *(self.steps.missing if self.steps else ()))
        if self._is_binned:
            # Among measurements, 0.0 is the mark 0 even if other values have decimals.
            spellings, marks = (whole(clean(text)) for text in spellings), tuple(map(whole, marks))
            return read_values(spellings, marks, is_text=True, key=self.key)
        is_text = is_text or bool(self.steps and (self.steps.text or self.steps.roll_up))
        return read_values(spellings, marks, is_text=is_text, key=self.key)

    def _rewrite(self, values: list[str], is_text: bool, cuts: Sequence[str]) -> list[str]:
        if not (steps := self.steps):
            return values
        values = self._translate(values, steps.recode, is_text)
        if steps.roll_up:
            values = [roll_up(value, steps.roll_up) for value in values]
        elif steps.bins:
            values = self._bin(values, [show(edge) for edge in steps.bins], closed_above=False)
        elif steps.quantiles and not self._are_quantile_bins(values):
            values = self._bin(values, cuts, closed_above=True)
        return self._translate(values, steps.labels, is_text)

    def _translate(self, values: list[str], codes: Mapping[str, str], is_text: bool) -> list[str]:
        exact = is_text and not self._is_binned
        table = {
            self.key(clean(old) if exact else whole(clean(old))): clean(new) for old, new in codes.items()
        }
        return [table.get(self.key(value), value) for value in values] if table else values

    def _bin(self, values: list[str], cuts: Sequence[str], *, closed_above: bool) -> list[str]:
        labels, edges = bin_labels(cuts, closed_above=closed_above), [float(cut) for cut in cuts]
        place = bisect_left if closed_above else bisect_right
        finished = {"", *labels, *map(clean, self.steps.labels.values() if self.steps else ())}
        return [
            value if value in finished else labels[place(edges, to_number(value, self.name))]
            for value in values
        ]

    def _are_quantile_bins(self, values: Iterable[str]) -> bool:
        labels = {"", *map(clean, self.steps.labels.values() if self.steps else ())}
        return all(value in labels or QUANTILE_LABEL.fullmatch(value) for value in values)

    def _check_settles(self, is_text: bool, cuts: Sequence[str]) -> None:
        """A release is read with the same schema, so a second pass must change nothing."""
        if not (steps := self.steps):
            return
        targets = [clean(new) for new in steps.labels.values()]
        if self._is_binned:
            settles = not any(NUMBER.fullmatch(target) for target in targets)
        else:
            if not steps.source:
                targets += self._rewrite([clean(old) for old in steps.recode], is_text, cuts)
            ignored = {"", *map(self.key, self._ignored)}
            targets = [target for target in dict.fromkeys(targets) if self.key(target) not in ignored]
            again, _ = self._plain(targets, is_text)
            if steps.source:
                again = self._translate(again, steps.labels, is_text)
            else:
                again = self._rewrite(again, is_text, cuts)
            settles = list(map(self.key, again)) == list(map(self.key, targets))
        if not settles:
            raise refusal(
                f"In the schema, a new value of {self.name!r} is also an old one that is changed or missing, "
                "so a release could not be read back. Use words as labels, or give the recoded column a name "
                f'of its own, with from = "{self.name}".'
            )

    def _flag(self, value: str) -> str:
        mark = whole(item_key(value))
        if mark not in _PRESENT and mark not in _ABSENT:
            raise refusal(
                f"Column {self.name!r} is not one-hot: its cells must be 1 or 0, true or false, yes or no. "
                "Leave it out with --columns or --id-column.",
                f"{value!r}:",
            )
        return self.name if mark in _PRESENT else ""
