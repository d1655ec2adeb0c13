"""Commutative blinding on Curve25519: a point under several secret scalars is the same in any order."""

import hashlib
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Self

from gmpy2 import jacobi, mpz
from nacl.bindings import crypto_scalarmult
from nacl.exceptions import CryptoError

from veilmine.errors import MemberError

POINT_BYTES = 32
_PRIME = mpz(2**255 - 19)
_ORDER = 2**252 + 27742317777372353535851937790883648493


def hash_to_curve(salt: bytes, texts: Sequence[str]) -> list[bytes]:
    """Tries hashes until one is on the curve. Half are on its twist, and that half would show through."""

    def point(text: bytes) -> bytes:
        for attempt in count():
            digest = hashlib.sha256(salt + attempt.to_bytes(2) + text).digest()
            x = mpz.from_bytes(digest, "little") % _PRIME
            if jacobi(((x + 486662) * x + 1) * x, _PRIME) == 1:
                break
        return bytes(x.to_bytes(POINT_BYTES, "little"))

    return [point(text.encode()) for text in texts]


@dataclass(frozen=True)
class Scalar:
    value: int = field(repr=False)

    @classmethod
    def generate(cls) -> Self:
        return cls(1 + secrets.randbelow(_ORDER - 1))

    def __mul__(self, other: Self) -> "Scalar":
        return Scalar(self.value * other.value % _ORDER)

    def blind(self, points: Sequence[bytes]) -> list[bytes]:
        # X25519 takes only scalars 8m with m in [2^251, 2^252). It ignores signs, and one of ±value/8 fits,
        # but for a chance of 2^-126. The factor 8 also clears any part of a point outside the prime subgroup.
        eighth = self.value * pow(8, -1, _ORDER) % _ORDER
        key = (8 * max(eighth, _ORDER - eighth)).to_bytes(32, "little")
        # libsodium lets other threads run meanwhile, unlike `cryptography`. It does not check lengths.
        if set(map(len, points)) <= {POINT_BYTES}:
            with suppress(CryptoError):
                return [crypto_scalarmult(key, point) for point in points]
        raise MemberError("A site sent a curve point that is not valid.")
