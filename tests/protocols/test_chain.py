"""The share chain at its real run length, on rows that are already linked."""

import contextvars

import numpy as np
import pytest

from memory import Network, looks_uniform
from veilmine.crypto.numbers import unsqueeze
from veilmine.crypto.stream import random_bytes
from veilmine.data.dataset import Dataset
from veilmine.protocols import share_chain
from veilmine.protocols.columns import Columns
from veilmine.protocols.share_chain import ShareChain
from veilmine.wire.protocol_pb2 import CORRELATIONS, MASKED_SHARES

PARTS = [(), (0,), (1,), (2,)]


def chain(marks):
    """Every combination of the sites' parts. `marks` is shaped (sites, rows, items)."""
    sites, rows, items = marks.shape
    parts, network = np.indices([len(PARTS)] * sites).reshape(sites, -1), Network(sites)

    async def site(gate):
        data = Dataset.from_pairs(map(str, range(items)), rows, *np.nonzero(marks[gate.seat.me]))
        multiplier = await ShareChain.open(gate, Columns(data, np.arange(rows), rows))
        return await gate.exact(await multiplier.products(parts, PARTS, rows, None), rows)

    first, second, *_ = network.run(site)
    present = np.concatenate([np.ones((sites, rows, 1), dtype=bool), marks], axis=2)
    expected = np.all([present[site][:, own] for site, own in enumerate(parts)], axis=0).sum(axis=0)
    return network, first + second, expected


@pytest.mark.parametrize(("sites", "rows"), [(3, 511), (3, 512), (3, 513), (4, 1500), (2, 70_000)])
def test_full_empty_and_mixed_runs_add_up_exactly(sites, rows):
    _, found, expected = chain(np.random.default_rng(rows).random((sites, rows, 3)) < [1, 0, 0.9])
    assert (found == expected).all()


@pytest.mark.parametrize("honest", range(3))
def test_one_sites_random_bits_hide_what_is_opened_to_widen_a_sum(honest, monkeypatch):
    """The other sites' bits are all zero, which is as good as known to them."""
    widen, widening = ShareChain._widen, contextvars.ContextVar("site")

    def as_site(self, *arguments):
        widening.set(self._seat.me)
        return widen(self, *arguments)

    monkeypatch.setattr(ShareChain, "_widen", as_site)
    monkeypatch.setattr(
        share_chain, "random_bytes", lambda *shape: random_bytes(*shape) * (widening.get() == honest)
    )
    rows = 48 * 512
    network, _, _ = chain(np.ones((3, rows, 3), dtype=bool))
    sent = [network.received(to, MASKED_SHARES, by) for to, by in [(2, 0), (2, 1), (0, 2)]]
    # Not a bit more: the higher ones would tell whether the sum wrapped round.
    assert set(map(len, sent)) == {48 * 64 * 10 // 8}
    opened = (
        sum(unsqueeze(np.frombuffer(part, np.uint8), 10, np.zeros(48 * 64, np.uint16)) for part in sent)
        % 1024
    )
    assert looks_uniform(opened.astype(np.uint8).tobytes()) and looks_uniform((opened >> 2).astype(np.uint8))
    # Ten bits for each row and product, and a little for the widening.
    assert len(network.received(2, CORRELATIONS, 0)) < 1.1 * rows * 64 * 10 / 8
