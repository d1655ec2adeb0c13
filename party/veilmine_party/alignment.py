"""Before any heavy work: do the sites' files fit together, and do they read the same way?

Every site finds the same fault here, from facts that all of them have.
"""

from collections.abc import Collection, Sequence
from itertools import compress
from typing import TypeVar

import numpy as np

from veilmine.data.bins import Cuts, CutSearch
from veilmine.data.dataset import item_key
from veilmine.data.options import Format
from veilmine.data.plan import resolve, schema_of
from veilmine.data.source import Source
from veilmine.errors import InputError
from veilmine.hiding.options import HidingOptions
from veilmine.mining.syntax import parse_sides
from veilmine.protocols.gate import Gate
from veilmine.study.terms import Terms
from veilmine.wire.protocol_pb2 import Layout

S = TypeVar("S", bound=Source)
_FEW_PATIENTS = 11
_MOST_EXCESS = 1 << 40


async def align(gate: Gate, terms: Terms, source: S) -> S:
    """Returns the data as it would read if it were pooled with the other sites'."""
    layout = Layout(
        format=source.format, columns=source.columns + (() if terms.vertical else source.left_out)
    )
    if terms.vertical:
        numbers = [name for name in source.identifiers() if name.isdecimal()]
        layout.padded_identifiers = any(len(number) > 1 and number[0] == "0" for number in numbers)
        layout.unpadded_identifiers = not layout.padded_identifiers and len(set(map(len, numbers))) > 1
    layouts = dict(zip((card.name for card in terms.sites), await gate.seat.tell_all(layout), strict=True))
    if terms.vertical:
        _check_vertical(terms, layouts)
        return source
    columns = _common_columns(layouts)

    async def anywhere(own: Collection[str]) -> list[str]:
        keys = set(map(item_key, own))
        flags = await gate.any_site(np.array([column in keys for column in columns], dtype=bool))
        return list(compress(columns, flags))

    left_out, text = await anywhere(source.left_out), await anywhere(source.text_columns)
    cuts = await _common_cuts(gate, terms, source, columns)
    return source.without_columns(left_out).with_text_columns(text).with_cuts(cuts)


async def _common_cuts(gate: Gate, terms: Terms, source: Source, columns: list[str]) -> Cuts:
    """The quantiles of the pooled values, found from verdicts alone."""
    schema = schema_of(terms.study.input)
    steps = {column: schema.column(column) for column in columns} if schema else {}
    search = CutSearch({column: own.quantiles for column, own in steps.items() if own and own.quantiles})
    for probes in search:
        excess = [probe.excess(*counts) for probe, counts in zip(probes, source.tally(probes), strict=True)]
        shares = await gate.gather(np.array(excess), _MOST_EXCESS)
        search.answer(await gate.reaches(shares, gate.public(0, _MOST_EXCESS)))
    return search.cuts()


async def require_items(gate: Gate, hiding: HidingOptions, names: Sequence[str]) -> None:
    """A mistyped item would hide nothing. The gate says whether some site has it, and not which."""
    lines = [*hiding.sensitive, *hiding.protect, *(line for line, _ in hiding.keep)]
    terms = {term: line for line in lines for side in parse_sides(line) for term in side}
    held = await gate.any_site(np.array([term.matches(names).any() for term in terms], dtype=bool))
    for (term, line), found in zip(terms.items(), held, strict=True):
        if not found:
            raise InputError.for_all(
                f"No site has an item that matches {term.text!r} (in: {line}). Check its spelling, and the "
                "columns. Items of a table are written column=value, and ` & ` and ` => ` need their spaces."
            )


def check_overlap(terms: Terms, sizes: list[int], overlap: int) -> None:
    """Identifiers that are written differently give no error, only a small overlap."""
    smallest = min(sizes)
    least = terms.study.min_overlap or max(smallest // 100, min(_FEW_PATIENTS, (smallest + 1) // 2), 1)
    if overlap < least:
        lists = ", ".join(f"{card.name} has {size:,}" for card, size in zip(terms.sites, sizes, strict=True))
        raise InputError.for_all(
            f"The sites have only {overlap:,} patients in common ({lists}). Most likely the identifiers are "
            "written differently, such as 007 and 7, or come from different registers: check --id-column at "
            "each site. If so small an overlap is right, lower --min-overlap."
        )


def _common_columns(layouts: dict[str, Layout]) -> list[str]:
    """A site whose file is empty has no header, and agrees with anyone."""
    named = {
        site: layout for site, layout in layouts.items() if layout.columns or layout.format == Format.BASKETS
    }
    for one, layout in named.items():
        for other, theirs in named.items():
            if layout.format != theirs.format:
                raise InputError.for_all(
                    f"{one} has {layout.format} data but {other} has {theirs.format} data. Give --format."
                )
            known = set(map(item_key, theirs.columns))
            if lacking := [column for column in layout.columns if item_key(column) not in known]:
                raise InputError.for_all(
                    f"The sites have different columns: {one} has {', '.join(lacking[:10])}, which {other} "
                    "lacks. Name the common ones with --columns, or use --partition vertical if the sites "
                    "hold different facts about the same patients."
                )
    return sorted({item_key(column) for layout in named.values() for column in layout.columns})


def _check_vertical(terms: Terms, layouts: dict[str, Layout]) -> None:
    holders: dict[str, str] = {}
    for site, layout in layouts.items():
        if not layout.columns:
            raise InputError.for_all(
                f"{site} has none of the study's columns. List one of its columns, or leave it out."
            )
        for column in layout.columns:
            if (other := holders.setdefault(item_key(column), site)) != site:
                raise InputError.for_all(
                    f"{other} and {site} both have a column {column!r}. In a vertical study each column "
                    "belongs to one site: rename it at one of them, or leave it out of --columns."
                )
    reading = resolve(terms.study.input)
    for column in reading.listed:
        if item_key(column) not in (*holders, item_key(reading.id_column or "")):
            raise InputError.for_all(f"No site has the column {column!r}. Check its spelling.")
    padded = [site for site, layout in layouts.items() if layout.padded_identifiers]
    unpadded = [site for site, layout in layouts.items() if layout.unpadded_identifiers]
    if padded and unpadded and not terms.study.min_overlap:
        raise InputError.for_all(
            f"{padded[0]} writes identifiers with leading zeros and {unpadded[0]} does not, so many patients "
            "would not be linked. Write them alike at both sites. If they do match as they are, say with "
            "--min-overlap how many patients the sites should share."
        )
