import pickle
import random

import numpy as np
import pytest

from veilmine.crypto.fixed_base import FixedBase
from veilmine.crypto.numbers import pack, unpack
from veilmine.crypto.paillier import PrivateKey, PublicKey
from veilmine.errors import InputError, MemberError


@pytest.fixture(scope="module", params=[2048, 3072])
def key(request):
    key = PrivateKey.generate(request.param)
    assert key.public.n.bit_length() == request.param
    return key


def messages(key):
    return [0, 1, int(key.public.n) - 1, random.Random(1).randrange(int(key.public.n))]


@pytest.mark.parametrize("owner", [True, False])
def test_phe_decrypts_our_ciphertexts(key, owner):
    ciphertexts = (key if owner else key.public).encrypt(messages(key))
    assert [key.phe.raw_decrypt(int(c)) for c in ciphertexts] == messages(key)
    assert key.decrypt(ciphertexts) == messages(key)


def test_a_ciphertext_from_outside_the_subgroup_is_refused(key):
    for foreign in (key.public.phe.raw_encrypt(5), 0, key.public.square - 1):
        with pytest.raises(MemberError, match="subgroup"):
            key.decrypt([foreign])


def test_no_ciphertext_repeats(key):
    ciphertexts = key.encrypt([7] * 20) + key.public.encrypt([7] * 20)
    ciphertexts += key.public.rerandomise(ciphertexts)
    assert len(set(ciphertexts)) == 80
    assert set(key.decrypt(ciphertexts)) == {7}
    for prime in (key.phe.p, key.phe.q):
        assert len({c % prime for c in ciphertexts}) == 80


def test_full_slots_add_without_spilling(key):
    width, slots = 19, key.public.slots(19)
    halves = np.full(slots + 1, 2**18 - 1, dtype=np.uint64)
    one = key.public.encrypt(pack(halves, width, slots))
    total = unpack(key.decrypt(key.public.add(one, one)), width, slots)
    assert total.tolist() == [2**19 - 2] * (slots + 1) + [0] * (slots - 1)


def test_a_key_whose_h_gives_away_a_prime_is_refused(key):
    with pytest.raises(MemberError, match="not valid"):
        PublicKey(key.public.n, key.phe.p**2 + 1)


def test_a_worker_gets_the_same_key(key):
    copy = pickle.loads(pickle.dumps(key))  # noqa: S301
    assert key.decrypt(copy.encrypt([9])) == [9]


@pytest.mark.parametrize("bits", [512, 2047, 100_000])
def test_unsafe_key_sizes_are_refused(bits):
    with pytest.raises(InputError, match="--key-bits"):
        PrivateKey.generate(bits)


def test_an_even_modulus_is_refused(key):
    for h in (2, 3):
        with pytest.raises(MemberError, match="not valid"):
            PublicKey(key.public.n + 1, h)


def test_blinding_exponents_have_their_full_length(key, monkeypatch):
    lengths, powers = [], FixedBase.powers

    def recording(self, exponents):
        lengths.append(max(exponents).bit_length())
        return powers(self, exponents)

    monkeypatch.setattr(FixedBase, "powers", recording)
    key.encrypt([0] * 60), key.public.encrypt([0] * 60)
    order = {2048: 224, 3072: 256}[key.public.n.bit_length()]
    # An order just above a power of two leaves its top bit clear in nearly every exponent.
    assert min(lengths[:2]) >= order - 1 and lengths[2] == 2 * order + 64
