import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory import Network, key_of
from veilmine.crypto.numbers import squeeze, squeezed_size, unsqueeze
from veilmine.protocols import secure_sum
from veilmine.protocols.gate import receive_report, slot_width
from veilmine.protocols.secure_sum import SecureSum


def split(values, bound, seed=0):
    """Shares as the gate takes them, with a random carry in the lowest bit."""
    draw = np.random.default_rng(seed)
    first = draw.integers(2 ** slot_width(bound), size=len(values), dtype=np.uint64)
    total = 2 * np.asarray(values, dtype=np.uint64) + draw.integers(2, size=len(values), dtype=np.uint64)
    return [first, total - first, np.zeros_like(first)]


# Sizes on both sides of the change from the garbled circuit to the cheap one.
@pytest.mark.parametrize(("count", "bound"), [(1, 1), (7, 2), (10_000, 255), (10_001, 256), (70, 2**60)])
@pytest.mark.parametrize("withheld_bits", [0, 4])
def test_verdicts_and_counts_are_exact(count, bound, withheld_bits):
    threshold = bound // 3 + 1
    edges = [bound, threshold, threshold - 1, 0]
    values = np.array([*edges, *np.random.default_rng(1).integers(bound + 1, size=count)][:count])
    shares = split(values, bound)

    async def site(gate):
        return await gate.report(shares[gate.seat.me], gate.public(threshold, bound), withheld_bits)

    *verdicts, (passed, excess) = Network(3).run(
        site, lambda end: receive_report(end, count, bound, withheld_bits)
    )
    assert all((seen == (values >= threshold)).all() for seen in [*verdicts, passed])
    assert (excess == (values[passed] - threshold) >> withheld_bits << withheld_bits).all()


def test_a_hidden_threshold_is_the_exact_ceiling():
    cases = [
        (rows, Fraction(s)) for rows in (0, 1, 24, 25, 26, 100) for s in ("0.28", "1", "0.001", "0.3333334")
    ]

    async def site(gate):
        shares = [(split([rows], 100, rows)[gate.seat.me], support) for rows, support in cases]
        return [(await gate.hidden_threshold(rows, support, 100)).share for rows, support in shares]

    totals = [sum(parts) % 2**64 for parts in zip(*Network(3).run(site), strict=True)]
    assert totals == [max(1, math.ceil(support * rows)) for rows, support in cases]


def test_exact_shares_lose_the_carry():
    values = np.arange(1000)
    shares = split(values, 999)
    first, second = Network(2).run(lambda gate: gate.exact(shares[gate.seat.me], 999))
    assert (first + second == values).all()


@pytest.mark.parametrize("sites", [2, 3, 5])
@pytest.mark.parametrize("by_paillier", [True, False])
def test_full_counts_in_adjacent_slots_add_exactly(sites, by_paillier, monkeypatch):
    monkeypatch.setattr(secure_sum, "_CIPHERTEXTS_AT_ONCE", 2)
    bound = 2**17 - 1
    batch = 2 * key_of(0).public.slots(slot_width(bound))
    inputs = []
    for count in (batch - 1, batch, batch + 1):
        counts = np.zeros((sites, count), dtype=np.int32)
        counts[-1] = bound
        counts[:, ::3] = bound // sites
        inputs.append(counts)

    async def site(gate):
        add_up = SecureSum(gate.seat) if by_paillier else gate.gather
        return [await gate.exact(await add_up(counts[gate.seat.me], bound), bound) for counts in inputs]

    first, second, *_ = Network(sites).run(site)
    assert all(
        (a + b == counts.sum(axis=0)).all() for a, b, counts in zip(first, second, inputs, strict=True)
    )


@given(st.lists(st.integers(0, 2**64 - 1), max_size=40), st.integers(1, 64))
def test_squeezing_keeps_the_low_bits(numbers, width):
    values = np.array(numbers, dtype=np.uint64)
    data = squeeze(values, width)
    assert len(data) == squeezed_size(len(values), width)
    assert unsqueeze(data, width, values).tolist() == [number % 2**width for number in numbers]
