"""Everything that a run has to tell: the input of the result files, the report and the terminal summary."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from veilmine.arrays import Floats, Ints
from veilmine.data.dataset import Dataset
from veilmine.data.options import Format
from veilmine.data.source import Source
from veilmine.errors import InputError
from veilmine.hiding.lattices import translate
from veilmine.mining.interest import select
from veilmine.mining.itemsets import Itemsets
from veilmine.mining.negation import negations, tautologies
from veilmine.mining.options import Listing, MiningOptions
from veilmine.mining.rules import Rules, generate_rules
from veilmine.mining.scope import Scope
from veilmine.mining.syntax import matching_any

if TYPE_CHECKING:
    from veilmine.hiding.checks.outcome import Outcome

Cell = str | int | float | None


class Share(float):
    """A number in a fact table that people read as a percentage."""


@dataclass(frozen=True)
class FactTable:
    """A section of the report, the summary and the terminal."""

    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]
    note: str = ""
    in_terminal: bool = True

    def holds_numbers(self, column: int) -> bool:
        return any(isinstance(row[column], int | float) for row in self.rows)


@dataclass(frozen=True)
class Phase:
    name: str
    seconds: float
    relayed_bytes: int
    rounds: int


@dataclass(frozen=True)
class Disclosure:
    """One line of the table of who learnt what."""

    fact: str
    sites: str
    coordinator: str


@dataclass(frozen=True)
class StudyFacts:
    digest: str
    partition: str
    sites: tuple[str, ...]
    gatekeepers: tuple[str, str]
    key_bits: int
    phases: tuple[Phase, ...]
    disclosures: tuple[Disclosure, ...]


@dataclass(frozen=True, eq=False)
class Findings:
    inputs: tuple[str, ...]
    """File or site names, without their folders."""
    mining: MiningOptions
    itemsets: Itemsets
    rules: Rules
    """Those that passed every filter, best first."""
    notes: tuple[str, ...] = ()
    study: StudyFacts | None = None
    hiding: "Outcome | None" = None
    tables: tuple[FactTable, ...] = ()
    """Further sections, shown as they are."""
    statistics: Mapping[str, Floats] = field(default_factory=dict)
    """Further columns of `rules`, if they were asked for."""
    filtered_out: int = 0
    """How many rules reached the thresholds but not the analyst's filters."""
    counted: bool = True
    """If not, only verdicts are known: the counts here are placeholders, and nothing may show them."""
    unmeasured_release: Rules | None = None
    """The release's rules, where there are no exact counts to publish or to check for small cells."""

    @cached_property
    def listed_itemsets(self) -> Ints:
        match self.mining.itemsets:
            case Listing.CLOSED:
                return np.flatnonzero(self.itemsets.closed())
            case Listing.MAXIMAL:
                return np.flatnonzero(self.itemsets.maximal())
        return np.arange(len(self.itemsets))


def findings_of(
    inputs: Iterable[str],
    itemsets: Itemsets,
    mining: MiningOptions,
    *,
    notes: Iterable[str] = (),
    study: StudyFacts | None = None,
    hiding: "Outcome | None" = None,
    tables: Iterable[FactTable] = (),
    one_value_columns: Sequence[str] = (),
    decided: Rules | None = None,
) -> Findings:
    """What `mining` asks for, from the itemsets of that search or of any wider one.

    `decided` gives the strong rules, where the counts are not exact enough to tell them.
    """
    if mining.negate and not negations(itemsets.names, mining.negate).any():
        raise InputError("--negate must match an item, and works only when mining at one site.")
    scope = Scope(itemsets.names, mining)
    itemsets = scope.restrict(itemsets.within(mining.min_count(itemsets.rows), mining.max_length))
    strong = generate_rules(itemsets, mining) if decided is None else moved_to(itemsets, decided)
    strong = strong[scope.allows(strong) & ~tautologies(strong, one_value_columns if mining.negate else ())]
    rules, statistics = select(strong, mining)
    return Findings(
        tuple(inputs),
        mining,
        itemsets,
        rules,
        notes=(*notes, *unmatched(mining, itemsets.names)),
        study=study,
        hiding=hiding,
        tables=tuple(tables),
        statistics=statistics,
        filtered_out=len(strong) - len(rules),
    )


def moved_to(itemsets: Itemsets, rules: Rules) -> Rules:
    """Those of the rules that lie among these other itemsets, numbered as they are there."""
    ids = translate(rules.itemsets, itemsets)
    return Rules(itemsets, ids[rules.whole], ids[rules.antecedent], ids[rules.consequent])[
        ids[rules.whole] >= 0
    ]


def unmatched(mining: MiningOptions, names: Sequence[str]) -> list[str]:
    """A mistyped pattern would otherwise look like a finding that there is nothing."""
    return [
        f"--{flag} {pattern!r} matches no item. Write column=value, with * for any text."
        for flag in ("consequent", "antecedent", "containing", "exclude", "negate")
        for pattern in getattr(mining, flag)
        if not matching_any([pattern], names).any()
    ]


def missingness(source: Source) -> tuple[FactTable, ...]:
    """How many rows give no item in each mined column. Local counts: never for another site's eyes."""
    data, lines = source.dataset, []
    members = {
        column: np.array([name.startswith(f"{column}=") for name in data.names], dtype=bool)
        for column in source.columns
    }
    # Baskets and one-hot tables have no such items, and cannot tell unknown from absent.
    if not data.rows or not any(items.any() for items in members.values()):
        return ()
    for column, items in members.items():
        if source.format is Format.TABLE:
            present = int(data.item_counts[items].sum())
        else:
            as_one_item = np.where(items, 0, -1).astype(np.int32)
            present = len(Dataset.from_cells([column], data.starts, data.entries, as_one_item).entries)
        lines.append((column, int(items.sum()), data.rows - present, Share(1 - present / data.rows)))
    note = (
        "An empty, missing or ignored cell gives no item, but its row still counts. "
        "Where many are absent, a rule may show who was measured rather than what was found."
    )
    columns = ("Column", "Distinct values", "Rows without a value", "Share of rows")
    return (FactTable("Missing values", columns, tuple(lines), note, in_terminal=False),)
