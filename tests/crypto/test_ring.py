"""The compiled arithmetic, against Python's own integers."""

import math
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from veilmine.crypto import montgomery
from veilmine.crypto import ring as ring_module
from veilmine.crypto.fixed_base import FixedBase
from veilmine.crypto.montgomery import SQUARE
from veilmine.crypto.products import by_label, subset_products
from veilmine.crypto.ring import Ring

SMALL = 2**127 - 1


# Every size of key, and both sides of each change in the number or the width of the limbs.
@pytest.mark.parametrize("bits", [108, 109, 1024, 1536, 2048, 2348, 2349, 3072, 3128, 4096, 8192])
@pytest.mark.parametrize("all_ones", [True, False])
def test_chains_of_products_are_exact(bits, all_ones):
    draw = random.Random(bits)
    n = 2**bits - 1 if all_ones else draw.getrandbits(bits) | 1 << bits - 1 | 1
    ring, square = Ring(n), n * n
    numbers = [0, 1, n - 1, n, square - 1, -5, square + 3, *(draw.randrange(square) for _ in range(6))]
    others = [draw.choices(range(len(numbers)), k=3) for _ in numbers]
    picks = [[first, a, SQUARE, b, SQUARE, SQUARE, c] for first, (a, b, c) in enumerate(others)]
    picks += [[4, 4, SQUARE, 4, SQUARE, SQUARE, 2], [7, 8, SQUARE, 9, SQUARE, SQUARE, 10]]
    expected = []
    for first, *rest in picks:
        product = numbers[first]
        for pick in rest:
            product = product * (product if pick == SQUARE else numbers[pick]) % square
        expected.append(product)
    assert ring.numbers(ring.products(ring.batch(numbers), np.array(picks))) == expected


# The largest n for each number of 28-bit limbs, near where a column would overflow; and the largest of all.
@pytest.mark.parametrize("bits", [*range(76 * 28 - 4, 100 * 28, 4 * 28), 8192])
def test_the_fullest_limbs_do_not_overflow_a_column(bits):
    n = 2**bits - 1
    ring = Ring(n)
    # Both digits are as large as a product can leave them.
    raw = np.frombuffer((2 * n - 1).to_bytes(ring.number_bytes // 2, "little") * 2, np.uint64).reshape(
        1, 2, -1
    )
    (number,) = ring.numbers(raw)
    for second in (0, SQUARE):
        assert ring.numbers(ring.products(raw, np.array([[0, second]]))) == [number**2 % n**2]


def test_the_loop_means_the_same_in_plain_numpy(monkeypatch):
    monkeypatch.setattr(ring_module, "multiply", montgomery.multiply.__wrapped__)
    assert Ring(SMALL).powers([3**99], [0x13], 5) == [pow(3**99, 0x13, SMALL**2)]


@pytest.mark.parametrize("picks", [[[]], [[0, 2]], [[0, -2]], [[SQUARE, 0]], [[0, 1], [0, SQUARE]]])
def test_a_pick_outside_the_batch_is_refused(picks):
    ring = Ring(SMALL)
    with pytest.raises(IndexError):
        ring.products(ring.batch([2, 3]), np.array(picks))


@given(st.lists(st.tuples(st.integers(0, SMALL**2), st.integers(0, 2**77 - 1)), max_size=9))
def test_powers_are_true(pairs):
    powers = Ring(SMALL).powers([base for base, _ in pairs], [exponent for _, exponent in pairs], 77)
    assert powers == [pow(base, exponent, SMALL**2) for base, exponent in pairs]


def test_the_table_gives_true_powers_as_it_grows_under_several_threads():
    draw, table = random.Random(0), FixedBase(3**90, Ring(SMALL), 77)
    batches = [[0, 2**77 - 1, *(draw.getrandbits(77) for _ in range(size))] for size in (0, 9, 90, 900, 3000)]
    with ThreadPoolExecutor(3) as threads:
        found = list(threads.map(table.powers, [[], *batches]))
    assert found == [[pow(3**90, exponent, SMALL**2) for exponent in batch] for batch in [[], *batches]]


@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (50, 23), (300, 40)])
def test_bucketed_products_are_the_plain_products(rows, columns):
    draw, ring = np.random.default_rng(rows), Ring(SMALL)
    numbers, marks = draw.integers(2, 2**60, size=rows).astype(object), draw.random((rows, columns)) < 0.4
    marks[:, columns // 2] = False
    expected = [math.prod(numbers[column]) % SMALL**2 for column in marks.T]
    assert ring.numbers(subset_products(ring, ring.batch(numbers), marks)) == expected
    labels = draw.integers(7, size=rows)
    merged, distinct = by_label(ring, ring.batch(numbers), labels)
    expected = {label: math.prod(numbers[labels == label]) % SMALL**2 for label in labels.tolist()}
    assert dict(zip(distinct.tolist(), ring.numbers(merged), strict=True)) == expected
