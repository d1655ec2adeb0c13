import random

import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from memory import key_of
from veilmine.crypto import base_transfer
from veilmine.crypto.curve import Scalar, hash_to_curve
from veilmine.crypto.paillier import PrivateKey
from veilmine.crypto.transfer import Chooser, Pads, Sender, base_choices
from veilmine.errors import MemberError


def test_base_transfers_deliver_the_chosen_messages():
    draw, key = random.Random(0), PrivateKey.generate(2048)
    pairs = [(draw.getrandbits(128), draw.getrandbits(128)) for _ in range(30)] + [(2**128 - 1, 0)] * 4
    choices = [draw.getrandbits(1) for _ in pairs]
    replies = base_transfer.reply(key.public, base_transfer.ask(key, choices), pairs)
    assert base_transfer.read(key, replies, len(pairs)) == [p[c] for p, c in zip(pairs, choices, strict=True)]


def test_the_chooser_gets_the_chosen_pad_and_not_the_other():
    draw, chooser = np.random.default_rng(0), Chooser()
    base = draw.integers(2, size=128).tolist()
    sender = Sender(base, [pair[choice] for pair, choice in zip(chooser.base_pairs, base, strict=True)])
    chooser_pads, sender_pads = Pads(bytes(16)), Pads(bytes(16))
    for words in (1, 3, 257):
        bits = draw.integers(2, size=64 * words)
        corrections, keys = chooser.choose(np.packbits(bits, bitorder="little").view(np.uint64))
        zero_keys = sender.keys(corrections)
        blocks = np.full(len(bits), 2)
        both = sender_pads.of(np.stack([zero_keys, zero_keys ^ sender.delta]), blocks).reshape(2, -1, 4)
        got = chooser_pads.of(keys[None], blocks).reshape(-1, 4)
        assert (got == both[bits, np.arange(len(bits))]).all()
        assert len({block.tobytes() for block in both.reshape(-1, 2)}) == 4 * len(bits)


def test_corrections_do_not_show_the_choices():
    corrections, _ = Chooser().choose(np.zeros(512, dtype=np.uint64))
    assert abs(np.bitwise_count(corrections).mean() - 32) < 0.25


def test_scalars_commute_and_multiply():
    points = hash_to_curve(b"salt", [str(n) for n in range(40)])
    a, b = Scalar.generate(), Scalar.generate()
    assert a.blind(b.blind(points)) == b.blind(a.blind(points)) == (a * b).blind(points)
    assert len(set(a.blind(points) + points)) == 80


def test_hashes_land_on_the_curve_and_not_its_twist():
    prime = 2**255 - 19
    for point in hash_to_curve(b"salt", [str(n) for n in range(60)]):
        x = int.from_bytes(point, "little")
        assert pow(x**3 + 486662 * x**2 + x, (prime - 1) // 2, prime) == 1


def test_a_point_of_small_order_is_refused():
    with pytest.raises(MemberError, match="not valid"):
        Scalar.generate().blind([bytes(32)])


def test_a_point_of_the_wrong_length_is_refused():
    with pytest.raises(MemberError, match="not valid"):
        Scalar.generate().blind([hash_to_curve(b"salt", ["x"])[0] + b"!"])


def test_only_the_lowest_bit_of_the_senders_secret_is_fixed():
    drawn = np.array([base_choices() for _ in range(60)])
    assert drawn.min(axis=0).tolist() == [0] * 128
    assert drawn.max(axis=0).tolist() == [0] + [1] * 127


def test_pads_are_the_published_hash_under_a_new_key_for_each_call():
    seed, keys = bytes(range(16)), np.arange(100, 106, dtype=np.uint64).reshape(1, 3, 2)
    pads, aes_keys = Pads(seed), Cipher(algorithms.AES(seed), modes.CTR(bytes(16))).encryptor()
    for _ in range(2):
        permute = Cipher(algorithms.AES(aes_keys.update(bytes(16))), modes.ECB()).encryptor().update
        for i, (key, pad) in enumerate(zip(keys[0], pads.of(keys)[0], strict=True)):
            once = np.frombuffer(permute(key.tobytes()), np.uint64)
            tweaked = once ^ np.array([2 * i, 2 * i + 1], np.uint64)
            assert (pad == np.frombuffer(permute(tweaked.tobytes()), np.uint64) ^ once).all()


def test_base_replies_are_blinded_afresh_and_need_valid_questions():
    key, pairs = key_of(0), [(5, 9), (7, 3)]
    asked = base_transfer.ask(key, [0, 1])
    assert base_transfer.reply(key.public, asked, pairs) != base_transfer.reply(key.public, asked, pairs)
    with pytest.raises(MemberError, match="not valid"):
        base_transfer.reply(key.public, [asked[0], key.phe.p], pairs)
