"""Big integers as lines of bytes, and small ones packed into their slots. All little-endian."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from gmpy2 import mpz
from numpy.typing import NDArray

from veilmine.arrays import Bytes, Ints, Words

Big: TypeAlias = Any
"""A gmpy2 integer, or a Python one. Never a NumPy one, which would overflow silently."""

Lanes: TypeAlias = NDArray[np.unsignedinteger[Any]]
"""Shares modulo some power of two, which wrap round as they should."""


def to_lines(numbers: Sequence[Big], size: int) -> Bytes:
    joined = b"".join(number.to_bytes(size, "little") for number in numbers)
    return np.frombuffer(joined, dtype=np.uint8).reshape(len(numbers), size)


def from_lines(lines: Bytes) -> list[Big]:
    data, size = lines.tobytes(), lines.shape[1]
    return [mpz.from_bytes(data[at : at + size], "little") for at in range(0, len(data), size)]


def to_bits(values: Words, width: int) -> Bytes:
    """One line of `width` bits for each value, lowest first."""
    as_bytes = np.ascontiguousarray(values, dtype="<u8").view(np.uint8).reshape(-1, 8)
    return np.unpackbits(as_bytes, axis=1, count=width, bitorder="little")


def from_bits(bits: Bytes) -> Words:
    as_bytes = np.zeros((len(bits), 8), dtype=np.uint8)
    as_bytes[:, : -(-bits.shape[1] // 8)] = np.packbits(bits, axis=1, bitorder="little")
    return as_bytes.view("<u8")[:, 0]


def to_digits(numbers: Sequence[Big], bits: int, window: int) -> Ints:
    """One line for each number of up to `bits` bits: its digits in base 2 ** window, lowest first."""
    places, lines = -(-bits // window), to_lines(numbers, -(-bits // 8))
    spread = np.unpackbits(lines, axis=1, count=places * window, bitorder="little")
    return spread.reshape(len(lines), places, window) @ (1 << np.arange(window, dtype=np.int32))


def pack(values: Words, width: int, slots: int) -> list[Big]:
    """Lays values side by side, `slots` to a number. The last number's spare slots are zero."""
    bits = to_bits(np.pad(values, (0, -len(values) % slots)), width)
    return from_lines(np.packbits(bits.reshape(-1, slots * width), axis=1, bitorder="little"))


def unpack(numbers: Sequence[Big], width: int, slots: int) -> Words:
    """Every slot of every number. Whatever lies above the slots is dropped."""
    used = slots * width
    below = (mpz(1) << used) - 1
    lines = to_lines([number & below for number in numbers], -(-used // 8))
    return from_bits(np.unpackbits(lines, axis=1, count=used, bitorder="little").reshape(-1, width))


def squeezed_size(count: int, width: int) -> int:
    return -(-count // 8) * width


def squeeze(values: Lanes, width: int) -> Bytes:
    """The low `width` bits of each value, with no gaps. Far quicker than `pack`, in no useful order."""
    flat = np.pad(values.ravel(), (0, -values.size % 8)) if values.size % 8 else values.ravel()
    planes = []
    for shift, size in _planes(width):
        plane = (flat >> shift if shift else flat).astype(f"<u{max(size // 8, 1)}")
        if size < 8:
            parts = (plane & (2**size - 1)).reshape(8 // size, -1)
            plane = np.bitwise_or.reduce(parts * _places(size), axis=0)
        planes.append(plane.view(np.uint8))
    return np.concatenate(planes)


def unsqueeze(data: Bytes, width: int, like: Lanes) -> Lanes:
    eighths = len(data) // width
    values = np.zeros(8 * eighths, dtype=like.dtype)
    for shift, size in _planes(width):
        plane = data[eighths * shift : eighths * (shift + size)].view(f"<u{max(size // 8, 1)}")
        if size < 8:
            plane = np.concatenate([plane // place & (2**size - 1) for place in _places(size)[:, 0]])
        values |= np.left_shift(plane, shift, dtype=like.dtype)
    return values[: like.size].reshape(like.shape)


def _planes(width: int) -> list[tuple[int, int]]:
    """Cuts a width into powers of two: where each starts, and its size."""
    return [(width & -2 * size, size) for size in (64, 32, 16, 8, 4, 2, 1) if width & size]


def _places(size: int) -> Bytes:
    return np.array([[1 << shift] for shift in range(0, 8, size)], dtype=np.uint8)
