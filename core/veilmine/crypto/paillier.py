"""Paillier encryption in a small subgroup (Paillier 1999, scheme 3; sizes from Ma, Han and Lei 2021).

p = 2ap' + 1 and q = 2bq' + 1 for secret primes a and b. The public key is N = pq and an N-th residue h, of
order a modulo p² and b modulo q². A message m becomes (1 + mN)·h^r mod N². Because h is fixed, encryption
needs only table look-ups; because its order is small, decryption needs only short exponents.

These are ordinary Paillier keys and ciphertexts, so `phe` decrypts them. The reverse does not hold: `phe`
blinds with any N-th residue, which the short exponents cannot remove, so such ciphertexts are refused.
"""

import secrets
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, Self

from gmpy2 import gcd, invert, is_prime, mpz, powmod
from phe import PaillierPrivateKey, PaillierPublicKey

from veilmine.crypto.fixed_base import FixedBase
from veilmine.crypto.numbers import Big
from veilmine.crypto.ring import Ring
from veilmine.crypto.sizes import HIDING_BITS, slots_in, subgroup_bits
from veilmine.crypto.stream import random_numbers
from veilmine.errors import MemberError


class PublicKey:
    def __init__(self, n: Big, h: Big) -> None:
        self.phe = PaillierPublicKey(int(n))
        self.n, self.h, self.square = mpz(n), mpz(h), mpz(n) ** 2
        # An h that is 1 modulo either prime would let anyone factor N. No h passes with an even N.
        if not 1 < h < self.square or gcd(h - 1, n) != 1 or gcd(h, n) != 1:
            raise MemberError("A site sent a Paillier key that is not valid.")
        self.ciphertext_bytes: int = (self.square.bit_length() + 7) // 8
        # The order of h is secret, so exponents overshoot it by enough to be uniform modulo it.
        self._exponent_bits = 2 * subgroup_bits(n.bit_length()) + HIDING_BITS
        self.ring = Ring(self.n)
        self._blinds = FixedBase(self.h, self.ring, self._exponent_bits)

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        return _restored, (PublicKey, self.n, self.h)

    def slots(self, width: int) -> int:
        return slots_in(self.n.bit_length(), width)

    def masks(self, count: int, width: int) -> list[Big]:
        """Random numbers that hide a full plaintext when added to it, and cannot wrap it round N."""
        return random_numbers(count, self.slots(width) * width + HIDING_BITS)

    def encrypt(self, messages: Sequence[Big]) -> list[Big]:
        return self.add_plain(
            self._blinds.powers(random_numbers(len(messages), self._exponent_bits)), messages
        )

    def rerandomise(self, ciphertexts: Sequence[Big]) -> list[Big]:
        """Fresh ciphertexts of the same messages, which tell nothing of how the old ones were made."""
        return self.add(ciphertexts, self.encrypt([0] * len(ciphertexts)))

    def add(self, ciphertexts: Sequence[Big], others: Sequence[Big]) -> list[Big]:
        return [one * other % self.square for one, other in zip(ciphertexts, others, strict=True)]

    def add_plain(self, ciphertexts: Sequence[Big], messages: Sequence[Big]) -> list[Big]:
        return _shifted(self.ring, ciphertexts, messages)

    def scale(self, ciphertexts: Sequence[Big], factors: Sequence[int]) -> list[Big]:
        if any(gcd(ciphertext, self.n) != 1 for ciphertext in ciphertexts):
            raise MemberError("A site sent a ciphertext that is not valid.")
        pairs, sizes = zip(ciphertexts, factors, strict=True), list(map(abs, factors))
        bases = [invert(base, self.square) if factor < 0 else base for base, factor in pairs]
        return self.ring.powers(bases, sizes, max(1, *sizes).bit_length())


class PrivateKey:
    """Works modulo p² and q² separately, and joins the halves by the Chinese remainder theorem."""

    def __init__(self, p: Big, a: Big, h_p: Big, q: Big, b: Big, h_q: Big) -> None:
        self._numbers = (p, a, h_p, q, b, h_q)
        self._halves = _Half(p, a, h_p, q), _Half(q, b, h_q, p)
        self._join_primes, self._join_squares = _joiner(p, q), _joiner(p * p, q * q)
        self.public = PublicKey(p * q, self._join_squares(h_p, h_q))
        self.phe = PaillierPrivateKey(self.public.phe, int(p), int(q))

    @classmethod
    def generate(cls, bits: int) -> Self:
        order_bits = subgroup_bits(bits)
        while True:
            first, second = _half_key(bits // 2, order_bits), _half_key(bits - bits // 2, order_bits)
            if gcd(first[0] * second[0], (first[0] - 1) * (second[0] - 1)) == 1 and first[1] != second[1]:
                return cls(*first, *second)

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        return _restored, (PrivateKey, *self._numbers)

    def encrypt(self, messages: Sequence[Big]) -> list[Big]:
        """The same ciphertexts as the public key makes, about three times as fast."""
        return list(map(self._join_squares, *(half.encrypt(messages) for half in self._halves)))

    def decrypt(self, ciphertexts: Sequence[Big]) -> list[Big]:
        return list(map(self._join_primes, *(half.decrypt(ciphertexts) for half in self._halves)))


class _Half:
    def __init__(self, prime: Big, order: Big, h: Big, other_prime: Big) -> None:
        self._prime, self._order, self._other, self._ring = prime, order, other_prime, Ring(prime)
        self._blinds = FixedBase(h, self._ring, order.bit_length())
        self._unscale = invert(order * other_prime, prime)

    def encrypt(self, messages: Sequence[Big]) -> list[Big]:
        prime, order, other = self._prime, self._order, self._other
        exponents = [long % order for long in random_numbers(len(messages), 2 * order.bit_length())]
        offsets = [message % prime * other for message in messages]
        return _shifted(self._ring, self._blinds.powers(exponents), offsets)

    def decrypt(self, ciphertexts: Sequence[Big]) -> list[Big]:
        powers = self._ring.powers(ciphertexts, [self._order] * len(ciphertexts), self._order.bit_length())
        parts = [divmod(power, self._prime) for power in powers]
        # Outside the subgroup the result would be garbage, and garbage would pass for counts.
        if any(remainder != 1 for _, remainder in parts):
            raise MemberError("A site sent a ciphertext from outside the key's subgroup.")
        return [scaled * self._unscale % self._prime for scaled, _ in parts]


def _shifted(ring: Ring, numbers: Sequence[Big], offsets: Sequence[Big]) -> list[Big]:
    """Each number times 1 + offset·n, by multiplications of half the length."""
    n, square = ring.n, ring.square
    return [(x + x % n * offset % n * n) % square for x, offset in zip(numbers, offsets, strict=True)]


def _joiner(first: Big, second: Big) -> Callable[[Big, Big], Big]:
    inverse = invert(first, second)
    return lambda x, y: x + (y - x) * inverse % second * first


def _half_key(prime_bits: int, order_bits: int) -> tuple[Big, Big, Big]:
    """A prime p, a prime a that divides p - 1, and an element of order a modulo p²."""
    order = prime = mpz(4)
    while not is_prime(order):
        order = mpz(secrets.randbits(order_bits) | 1 << (order_bits - 1) | 1)
    # With the top two bits of both primes set, N has exactly the agreed length.
    least, most = (3 << (prime_bits - 2)) // (2 * order) + 1, (1 << prime_bits) // (2 * order) - 1
    while not is_prime(prime):
        prime = 2 * order * (least + secrets.randbelow(int(most - least)) | 1) + 1
    h = mpz(1)
    while h % prime <= 1:
        h = powmod(secrets.randbelow(int(prime)), prime * (prime - 1) // order, prime * prime)
    return prime, order, h


@lru_cache(maxsize=2)
def _restored(kind: Callable[..., Any], *numbers: Big) -> Any:
    """A cluster's worker gets the key with every task, and so must keep its tables between them."""
    return kind(*numbers)
