"""What a vertical study will cost, from the list sizes alone, before the heavy work starts."""

from collections.abc import Sequence

from veilmine.crypto.curve import POINT_BYTES
from veilmine.crypto.sizes import slots_in
from veilmine.protocols.gate import slot_width

# Seconds of one core on the machine of docs/benchmarks.md.
_BLINDING = 38e-6
_ROW_AT_3072_BITS = 100e-6
_CHAINED_VALUE = 22e-9
# Ten bits, and a value's part of the transfers and of the widening.
_CHAINED_BYTES = 1.7


def estimate(lists: Sequence[int], key_bits: int) -> str:
    """The union is taken to be as long as the longest list, so lists that differ much cost more."""
    sites, rows, width = len(lists), max(lists), slot_width(min(lists))
    blindings = 2 * sites * sum(lists) + (sites - 1) * rows * (sites > 2)
    linking = _cost(blindings * _BLINDING, blindings * POINT_BYTES)
    if sites == 2:
        counting = _cost(rows * _ROW_AT_3072_BITS * (key_bits / 3072) ** 1.5, rows * key_bits / 4)
        unit = f"every {slots_in(key_bits, width)} itemsets of the site that has fewer"
    else:
        values = 1000 * rows * (sites - 0.5)
        counting, unit = _cost(values * _CHAINED_VALUE, values * _CHAINED_BYTES), "every 1,000 candidates"
    return f"Estimate, over all sites: linking takes {linking}; counting takes {counting} for {unit}."


def _cost(seconds: float, size: float) -> str:
    time = f"{seconds / 60:,.0f} CPU minutes" if seconds > 120 else f"{max(seconds, 1):.0f} CPU s"
    return f"about {time} and {max(size / 1e6, 1):,.0f} MB"
