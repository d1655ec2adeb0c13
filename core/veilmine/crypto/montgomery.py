"""Montgomery multiplication modulo n², of four numbers at a time.

A number is a + bn, with both digits below 2n, each in limbs of 27 or 28 bits; R is the power of two that
just exceeds the limbs. If aa' + qn = Rt, then (a + bn)(a' + b'n) / R = t + n·(ab' + a'b - q) / R. That is
five products of the size of n, where the usual way takes eight. No step depends on the numbers' values.
"""

from veilmine.arrays import Ints, Words
from veilmine.compiled import compiled, helper
from veilmine.crypto.lanes import LANES, load, spread, store, times

SQUARE = -1
"""As a pick, in every line alike: the product so far."""
WORK_AREAS = 5


@compiled
def multiply(out: Words, factors: Words, picks: Ints, constants: Words, bits: int, work: Words) -> None:
    """For each line of `picks`, the product of those factors, divided by R at each step.

    Numbers are shaped (2 digits, words). `constants` holds the limbs of n, of 1 - R and of -1/n.
    """
    limbs, last = constants.shape[1], len(picks) - 1
    product, factor, words = work[0], work[1], work[2]
    for first in range(0, len(picks), LANES):
        for step in range(picks.shape[1]):
            squaring = picks[first, step] == SQUARE
            for digit in range(0 if squaring else 2):
                for lane in range(LANES):
                    source = factors[picks[min(first + lane, last), step], digit]
                    for at in range(len(source)):
                        words[at, lane] = source[at]
                _to_limbs(words, (factor if step else product)[digit * limbs :], limbs, bits)
            if step:
                _multiply(product, factor, squaring, constants, bits, work)
        for digit in range(2):
            _to_words(product[digit * limbs :], words, limbs, bits)
            for lane in range(min(LANES, len(picks) - first)):
                for at in range(out.shape[2]):
                    out[first + lane, digit, at] = words[at, lane]


@helper
def _multiply(
    product: Words, factor: Words, squaring: bool, constants: Words, bits: int, work: Words
) -> None:
    limbs = constants.shape[1]
    a, b, quotient, low, high = product[:limbs], product[limbs:], work[2], work[3], work[4]
    for at in range(2 * limbs):
        store(low, at, spread(0))
        store(high, at, spread(0))
    if squaring:
        for at in range(limbs):
            store(b, at, load(b, at) + load(b, at))
    else:
        _add_product(high, factor[limbs:], a)
    other = a if squaring else factor
    _add_product(high, b, other[:limbs])
    _add_product(low, other, a)
    _reduce(low, a, quotient, constants, bits)
    # Adds -q as (R - 1 - q) + (1 - R mod n), so that no limb is negative.
    for at in range(limbs):
        less = spread((1 << bits) - 1) - load(quotient, at) + load(constants[1], at)
        store(high, at, load(high, at) + less)
    _reduce(high, b, quotient, constants, bits)


@helper
def _reduce(columns: Words, out: Words, quotient: Words, constants: Words, bits: int) -> None:
    """Adds the multiple of n that clears the lower half of the columns, and keeps the upper half."""
    n, inverse = constants[0], load(constants[2], 0)
    carry, shift, mask = spread(0), spread(bits), spread((1 << bits) - 1)
    for first in range(0, len(n), 4):
        for at in range(4):
            column = load(columns, first + at) + carry
            for earlier in range(at):
                column = column + times(load(quotient, first + earlier), load(n, at - earlier))
            limb = times(column, inverse) & mask
            store(quotient, first + at, limb)
            carry = (column + times(limb, load(n, 0))) >> shift
        _add_four_rows(columns, quotient, first, n)
    for at in range(len(n)):
        carry = carry + load(columns, len(n) + at)
        store(out, at, carry & mask)
        carry = carry >> shift


@helper
def _add_product(columns: Words, one: Words, other: Words) -> None:
    for first in range(0, len(other), 4):
        _add_four_rows(columns, one, first, other)


@helper
def _add_four_rows(columns: Words, one: Words, first: int, other: Words) -> None:
    """Long multiplication, without carries. Four rows at once spare most loads and stores."""
    x0, x1, x2, x3 = load(one, first), load(one, first + 1), load(one, first + 2), load(one, first + 3)
    due0 = due1 = due2 = spread(0)
    for at in range(len(other)):
        y = load(other, at)
        store(columns, first + at, load(columns, first + at) + due0 + times(x0, y))
        due0, due1, due2 = due1 + times(x1, y), due2 + times(x2, y), times(x3, y)
    end = first + len(other)
    store(columns, end, load(columns, end) + due0)
    store(columns, end + 1, load(columns, end + 1) + due1)
    store(columns, end + 2, load(columns, end + 2) + due2)


@helper
def _to_limbs(words: Words, out: Words, limbs: int, bits: int) -> None:
    for at in range(limbs):
        word, offset = at * bits >> 6, at * bits & 63
        # In two steps, since a shift by 64 is undefined.
        above = load(words, word + 1) << spread(1) << spread(63 - offset)
        store(out, at, (load(words, word) >> spread(offset) | above) & spread((1 << bits) - 1))


@helper
def _to_words(number: Words, out: Words, limbs: int, bits: int) -> None:
    for word in range(limbs):
        store(out, word, spread(0))
    for at in range(limbs):
        word, offset, limb = at * bits >> 6, at * bits & 63, load(number, at)
        store(out, word, load(out, word) | limb << spread(offset))
        store(out, word + 1, load(out, word + 1) | limb >> spread(1) >> spread(63 - offset))
