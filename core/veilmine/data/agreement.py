"""Makes several sites read alike, and tells an operator where a site's values differ from the study's."""

from collections.abc import Collection, Sequence
from fractions import Fraction

import numpy as np

from veilmine.data.bins import Probe, find_cuts
from veilmine.data.dataset import item_key
from veilmine.data.release import split_items
from veilmine.data.source import Source

# With fewer rows than this behind it, a difference may well be chance.
_TELLING_ROWS = 5


def on_common_values(sources: Sequence[Source]) -> list[Source]:
    """Each file with its own columns, but with the text columns and quantiles of their pooling."""
    texts = [name for source in sources for name in source.text_columns]
    wanted = {item_key(name): bins for source in sources for name, bins in source.quantiles.items()}

    def ask(probes: list[Probe]) -> list[bool]:
        tallies = zip(*(source.tally(probes) for source in sources), strict=True)
        return [
            sum(probe.excess(*counts) for counts in sites) >= 0
            for probe, sites in zip(probes, tallies, strict=True)
        ]

    cuts = find_cuts(wanted, ask)
    return [source.with_text_columns(texts).with_cuts(cuts) for source in sources]


def spelling_warnings(source: Source, frequent: Collection[str], min_support: Fraction) -> list[str]:
    """One warning for each column where this site and the study seem to use different codes.

    `frequent` names the items that the study found frequent. The warnings quote local values, so they are
    for this site's operator alone.
    """
    data, known = source.dataset, list(frequent)
    found = data.find(known)
    counts = np.append(data.item_counts, 0)
    # An item just over the threshold here and just under it elsewhere is no sign of anything.
    common = max(
        _TELLING_ROWS, float(min(max(2 * min_support, Fraction(1, 20)), (1 + min_support) / 2)) * data.rows
    )
    unknown = counts[:-1] >= common
    unknown[found[found >= 0]] = False
    absent = (counts[found] == 0) & (min_support * data.rows >= _TELLING_ROWS)
    own_columns, own_values = split_items(data.names, source.columns)
    study_columns, study_values = split_items(known, source.columns)
    warnings = []
    for at, column in enumerate(source.columns) if source.columns else [(-1, "the baskets")]:
        ours = [
            own_values[item] or data.names[item] for item in np.flatnonzero(unknown & (own_columns == at))
        ]
        theirs = [
            study_values[item] or known[item] for item in np.flatnonzero(absent & (study_columns == at))
        ]
        signs = [f"common here but not frequent in the study: {_some(ours)}"] if ours else []
        signs += [f"frequent in the study but never here: {_some(theirs)}"] if theirs else []
        if signs:
            warnings.append(
                f"In {column}, {'; '.join(signs)}. If sites spell one thing in two ways, add a recode to the "
                "schema, or codes to this site's file."
            )
    return warnings


def _some(values: Sequence[str]) -> str:
    return ", ".join(map(repr, values[:5])) + (f" and {len(values) - 5} more" if len(values) > 5 else "")
