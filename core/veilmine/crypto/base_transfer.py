"""The 128 oblivious transfers that seed an extension, under Paillier.

The receiver encrypts each choice c. The sender returns m0 + c·(m1 - m0), many to a ciphertext, re-randomised
so that the ciphertext tells nothing beyond its plaintext.
"""

from collections.abc import Sequence

from veilmine.crypto.numbers import Big
from veilmine.crypto.paillier import PrivateKey, PublicKey

_BITS = 128


def reply_count(key: PublicKey, transfers: int) -> int:
    return -(-transfers // key.slots(_BITS))


def ask(key: PrivateKey, choices: Sequence[int]) -> list[Big]:
    slots = key.public.slots(_BITS)
    return key.encrypt([choice << (at % slots * _BITS) for at, choice in enumerate(choices)])


def reply(key: PublicKey, asked: Sequence[Big], pairs: Sequence[tuple[int, int]]) -> list[Big]:
    slots = key.slots(_BITS)
    replies = key.encrypt([0] * reply_count(key, len(pairs)))
    changes = key.scale(asked, [second - first for first, second in pairs])
    firsts = [first << (at % slots * _BITS) for at, (first, _) in enumerate(pairs)]
    for at, chosen in enumerate(key.add_plain(changes, firsts)):
        (replies[at // slots],) = key.add([replies[at // slots]], [chosen])
    return replies


def read(key: PrivateKey, replies: Sequence[Big], transfers: int) -> list[int]:
    slots, plain = key.public.slots(_BITS), key.decrypt(replies)
    return [int(plain[at // slots] >> (at % slots * _BITS)) % (1 << _BITS) for at in range(transfers)]
