"""Random bytes: from the system, or stretched from a seed that two parties share."""

import math
import secrets

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from veilmine.arrays import Bytes, Ints, Words
from veilmine.crypto.numbers import Big, from_lines

SEED_BYTES = 16


def random_bytes(*shape: int) -> Bytes:
    return np.frombuffer(secrets.token_bytes(math.prod(shape)), dtype=np.uint8).reshape(shape)


def random_numbers(count: int, bits: int) -> list[Big]:
    below = (1 << bits) - 1
    return [number & below for number in from_lines(random_bytes(count, -(-bits // 8)))]


def random_order(count: int) -> Ints:
    """A uniform shuffle: sorts by random keys, drawn again in the rare case of a tie."""
    while True:
        keys = random_bytes(count * 8).view(np.uint64)
        order = np.argsort(keys)
        if np.diff(keys[order]).all():
            return order


class Stream:
    """AES in counter mode. It only moves forward, so no two uses ever get the same bytes."""

    def __init__(self, seed: bytes) -> None:
        self._cipher = Cipher(algorithms.AES(seed), modes.CTR(bytes(16))).encryptor()

    def take(self, *shape: int) -> Bytes:
        return np.frombuffer(self._cipher.update(bytes(math.prod(shape))), dtype=np.uint8).reshape(shape)

    def words(self, count: int) -> Words:
        return self.take(count * 8).view("<u8")

    def fill(self, zeros: memoryview, target: memoryview) -> None:
        """As `take`, without allocating."""
        self._cipher.update_into(zeros, target)
