"""Finds the names of the frequent items, and of no others, when no one has a list of all the names.

Sites hash their names under a fresh salt, and test ever longer prefixes of the hashes: under each prefix, a
site enters the count of its commonest item. A whole hash that passes belongs to one frequent item.
Its name is then opened bit by bit with the same test: a holder enters its count where the bit is 1, so the
verdict is the bit, and no one sees who held the item.
"""

import hashlib
from collections.abc import Awaitable, Callable
from fractions import Fraction

import numpy as np

from veilmine.arrays import Bools, Ints, locate
from veilmine.data.dataset import Dataset
from veilmine.errors import LimitError, MemberError

_HASH_BITS, _TAIL_BITS = 60, 30
_LEAST_FIRST_BITS, _MOST_FIRST_BITS = 12, 16
_TESTS_A_ROUND = 4096
MAX_NAME_BYTES = 4096
MAX_ITEMS = 1 << 17

Test = Callable[[Ints], Awaitable[Bools]]


async def discover_items(data: Dataset, support: Fraction, salt: bytes, test: Test, vote: Test) -> list[str]:
    """`test` says whether the total, over all sites, of each of some numbers reaches the minimum count, and
    `vote` whether it is above zero.
    """
    keys = [data.key(name).encode() for name in data.names]
    if max(map(len, keys), default=0) > MAX_NAME_BYTES:
        raise LimitError.for_all(
            f"An item's name is longer than {MAX_NAME_BYTES:,} bytes. Leave free text out of --columns."
        )
    hashes = np.array([_hash(salt, key) for key in keys], dtype=np.int64)
    # The lower the support, the more items are nearly frequent, and the more room they need to stay apart.
    first_bits = min(int(1 / support).bit_length() + 7, _MOST_FIRST_BITS)
    frequent = await _frequent_hashes(hashes, data.item_counts, max(first_bits, _LEAST_FIRST_BITS), test)
    place = locate(hashes, frequent)
    held = [(int(place[item]), item) for item in np.flatnonzero(place >= 0).tolist()]

    async def open_bits(sizes: list[int], entry: Callable[[int], Ints], ask: Test) -> list[Bools]:
        ends = np.cumsum(sizes, dtype=np.int64)
        entered = np.zeros(sum(sizes), dtype=np.int64)
        for at, item in held:
            values = entry(item)[: sizes[at]]
            entered[ends[at] - sizes[at] :][: len(values)] = values
        return np.split(await ask(entered), ends)[:-1]

    async def open_bytes(sizes: list[int], bytes_of: Callable[[int], bytes]) -> list[bytes]:
        def entry(item: int) -> Ints:
            return np.unpackbits(np.frombuffer(bytes_of(item), dtype=np.uint8)) * data.item_counts[[item]]

        return [np.packbits(bits).tobytes() for bits in await open_bits([8 * n for n in sizes], entry, test)]

    def capitals(item: int) -> Ints:
        return np.array(
            [1 if a != b else -1 for a, b in zip(data.names[item], keys[item].decode(), strict=False)],
            np.int64,
        )

    lengths = await open_bytes([2] * len(frequent), lambda item: len(keys[item]).to_bytes(2))
    opened = await open_bytes([min(int.from_bytes(n), MAX_NAME_BYTES) for n in lengths], keys.__getitem__)
    if [_hash(salt, key) for key in opened] != frequent.tolist():
        raise MemberError("An item's name did not match its hash. Run the study again.")
    plain = [key.decode(errors="replace") for key in opened]
    # One vote a holder. By count, the spelling would tell which site holds most of the item.
    cases = await open_bits(list(map(len, plain)), capitals, vote)
    names = [
        "".join(c.upper() if up else c for c, up in zip(*pair, strict=True))
        for pair in zip(plain, cases, strict=True)
    ]
    return [name if data.key(name) == key else key for name, key in zip(names, plain, strict=True)]


def _hash(salt: bytes, key: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(key, key=salt, digest_size=8).digest()) >> (64 - _HASH_BITS)


async def _frequent_hashes(hashes: Ints, counts: Ints, step: int, test: Test) -> Ints:
    def entered(labels: Ints, tested: Ints) -> Ints:
        place, most = locate(labels, tested), np.zeros(len(tested), dtype=np.int64)
        # The commonest item only: a sum would let many rare items pass together, and hint at their names.
        np.maximum.at(most, place[place >= 0], counts[place >= 0])
        return most

    async def passing(prefixes: Ints, unknown: int) -> Ints:
        prefixes = prefixes[await test(entered(hashes >> unknown, prefixes))]
        if len(prefixes) > MAX_ITEMS:
            raise LimitError.for_all(
                f"More than {MAX_ITEMS:,} items are frequent. Raise --min-support, or mine fewer --columns."
            )
        return prefixes

    heads: Ints = np.zeros(1, dtype=np.int64)
    unknown = _HASH_BITS
    while step:
        unknown -= step
        if not len(heads := await passing(_extended(heads, step), unknown)):
            return heads
        step = min(unknown - _TAIL_BITS, 8, max(2, (_TESTS_A_ROUND // len(heads)).bit_length() - 1))

    # A prefix this long is almost always one item's, so all its other digits can be tested at once.
    shifts, tested = range(0, _TAIL_BITS, 2)[::-1], _extended(heads, 2)
    digits = (hashes >> _TAIL_BITS << 2 | hashes >> shift & 3 for shift in shifts)
    verdicts = await test(np.concatenate([entered(labels, tested) for labels in digits]))
    spelt, head_of = heads, np.arange(len(heads))
    for shift, passed in zip(shifts, verdicts.reshape(len(shifts), -1, 4), strict=True):
        which, digit = np.nonzero(passed[head_of])
        spelt = spelt[which] << 2 | digit
        # Items that do share a head spell every mixture of their digits.
        if not shift or len(spelt) > 2 * MAX_ITEMS:
            spelt = await passing(spelt, shift)
        head_of = locate(spelt >> (_TAIL_BITS - shift), heads)
    return spelt


def _extended(prefixes: Ints, bits: int) -> Ints:
    return (prefixes[:, None] << bits | np.arange(1 << bits)).ravel()
