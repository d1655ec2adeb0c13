"""CAHD, the randomised schemes and RobFrugal."""

import csv
import json
import random
from collections import Counter
from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pytest

from naive import frequent_itemsets
from veilmine.data.dataset import Dataset
from veilmine.errors import InputError, LimitError
from veilmine.records import robfrugal
from veilmine.records.baskets import BasketFile
from veilmine.records.options import Method
from veilmine.records.randomize import Z_95, CorrectingCounter, Scheme, randomize

MINING = ["--min-support", "0.05", "--min-confidence", "0.5"]
SCHEMES = [
    Scheme(Method.MASK, 0.85, 0, 1),
    Scheme(Method.CUT_PASTE, 1, 0.2, 4),
    Scheme(Method.NOISY_ITEMS, 1, 0.3, 1),
    Scheme(Method.RESPONSE, 0.75, 0, 1),
]


def baskets(seed, rows, items=12, chance=lambda item: 0.7 / (1 + item / 2)):
    draw = random.Random(seed)
    return [[f"i{i:02}" for i in range(items) if draw.random() < chance(i)] or ["i00"] for _ in range(rows)]


def counts_in(out, load):
    return {frozenset(row["items"].split(" & ")): int(row["count"]) for row in load(out / "itemsets.csv")}


@pytest.mark.parametrize("scheme", SCHEMES, ids=lambda scheme: scheme.method)
def test_estimates_are_unbiased_and_their_intervals_cover_the_truth(scheme):
    data, runs = Dataset.from_baskets(baskets(0, 1500, 6, lambda item: 0.5)), 400
    sets = [np.array(list(combinations(range(4), size))) for size in (1, 2, 3)]
    true = np.array([data.holding(items).sum() for level in sets for items in level])
    found = []
    for seed in range(runs):
        noisy, strata = randomize(data, scheme, np.random.default_rng(seed))
        counter = CorrectingCounter(noisy.take(np.flatnonzero(noisy.lengths)), scheme, strata)
        found.append(np.hstack([counter.estimate(level) for level in sets]))
    estimates, errors = np.transpose(found, (1, 0, 2))
    # Over all the schemes there are 56 means, which chance alone keeps within 4 standard errors.
    assert (abs(estimates.mean(axis=0) - true) < 4 * estimates.std(axis=0) / runs**0.5).all()
    assert errors.mean(axis=0) == pytest.approx(estimates.std(axis=0), rel=0.12)
    assert (abs(estimates - true) <= Z_95 * errors).mean() == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize(
    "scheme", [SCHEMES[0], Scheme(Method.CUT_PASTE, 1, 0.4, 2)], ids=["mask", "cut-paste"]
)
def test_epsilon_is_the_worst_ratio_between_two_baskets(scheme):
    pair = ([0, 1], [0]) if scheme.method is Method.MASK else ([0, 1], [2, 3])
    seen = []
    for seed, basket in enumerate(pair):
        rows = np.repeat(np.arange(200_000), len(basket))
        data = Dataset.from_pairs("abcd", 200_000, rows, np.tile(basket, 200_000))
        noisy, _ = randomize(data, scheme, np.random.default_rng(seed))
        seen.append(np.bincount(np.bincount(noisy.row_ids, 2**noisy.entries, 200_000).astype(int)))
    assert np.log(seen[0] / seen[1]).max() == pytest.approx(scheme.epsilon()[0], abs=0.15)


@pytest.mark.parametrize("method", ["mask", "cut-paste", "noisy-items"])
def test_randomised_files_are_mined_with_standard_errors(run, save, load, method):
    rows = [[item.replace("i01", '# a, "b"') for item in row] for row in baskets(1, 4000)]
    data = save([["i00", "i02"], *rows])
    folder = run("perturb", data, "--format", "baskets", "--method", method, "--seed", 1) / "release/data"
    out = run("reconstruct", folder / "in.csv", "--key", folder / "parameters.json", *MINING, out="mined")
    true = frequent_itemsets([["i00", "i02"], *rows], "0.001")
    lines = {
        frozenset(r["items"].replace('"# a, ""b"""', '# a, "b"').split(" & ")): r
        for r in load(out / "itemsets.csv")
    }
    assert {items for items, count in true.items() if count > 400} <= set(lines)
    assert all(
        abs(float(r["estimate"]) - true[items]) < 5 * float(r["standard_error"]) for items, r in lines.items()
    )
    assert all(float(rule["confidence"]) <= 1 for rule in load(out / "rules.csv"))
    with pytest.raises(InputError, match="not the file"):
        run(
            "reconstruct",
            save(rows[:9], "other.csv"),
            "--key",
            folder / "parameters.json",
            *MINING,
            out="mined",
        )


@pytest.mark.parametrize("flags", ["perturb --method mask", "perturb --method robfrugal --k 3"])
def test_choices_are_secret_unless_seeded(run, save, flags):
    data, (command, *rest) = save(baskets(0, 200), "in.dat", " "), flags.split()
    outs = [run(command, data, *rest, *["--seed", 1] * (at > 1), out=str(at)) for at in range(4)]
    files = [(out / "release/data/in.dat").read_bytes() for out in outs]
    assert files[0] != files[1] and files[2] == files[3]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("perturb --method randomized-response", "would hide nothing"),
        ("perturb --method mask --keep 0.5", "--keep must be above 0.5"),
        ("perturb --method mask --rank 2", "--rank is not for --method mask"),
        ("perturb --method robfrugal --k 13", "--k 13 is impossible"),
        ("anonymize --k 3 --sensitive-item i00", "--k 3 is impossible: 'i00'"),
        ("anonymize --k 3 --sensitive-item hiv", "matches no item"),
        ("anonymize --k 3", "Give either"),
    ],
)
def test_refusals(run, save, tmp_path, flags, message):
    with pytest.raises(InputError, match=message):
        run(*flags.split(), save(baskets(0, 200), "in.dat", " "))
    assert not (tmp_path / "out/release").exists()


def test_too_much_noise_to_store_is_refused():
    wide = Dataset.from_pairs([*map(str, range(40_000))], 40_000, np.arange(40_000), np.arange(40_000))
    with pytest.raises(LimitError):
        randomize(wide, SCHEMES[0], np.random.default_rng(0))


@pytest.mark.parametrize(("seed", "k"), [*product(range(3), (2, 5))])
def test_cahd_keeps_ordinary_items_and_ties_no_sensitive_one_to_a_row(run, save, load, seed, k):
    rows, secret = baskets(seed, 500), {"i09", "i10", "i11"}
    flags = ["--k", k, "--sensitive-item", "i1*", "--sensitive-item", "i09"]
    folder = run("anonymize", save(rows, "in.dat", " "), *flags) / "release/data"
    lines = [line.split() for line in (folder / "in.dat").read_text().splitlines()]
    assert sorted(line[1:] for line in lines) == sorted([i for i in row if i not in secret] for row in rows)
    sizes, totals = Counter(line[0] for line in lines), Counter()
    for line in load(folder / "in.groups.csv"):
        assert int(line["count"]) * k <= sizes[f"group={line['group']}"] == int(line["rows"])
        totals[line["item"]] += int(line["count"])
    assert totals == Counter(item for row in rows for item in row if item in secret)
    assert len(sizes) > 20


def test_cahd_groups_alike_rows_so_that_links_survive(run, save):
    rows = [["a", "b", "hiv"], ["x", "y"], ["x", "y"], ["a", "b"], ["x", "y"], ["a", "b"]] * 20
    out = run("anonymize", save(rows, "in.dat", " "), "--k", 3, "--sensitive-item", "hiv")
    assert json.loads((out / "summary.json").read_text())["link_error"] == pytest.approx(0, abs=1e-9)


def test_cahd_refuses_a_column_whose_gap_would_tell(run, save):
    with pytest.raises(InputError, match="would give a sensitive one away"):
        run("anonymize", save([["dx"], ["hiv"], ["flu"], ["flu"]]), "--k", 2, "--sensitive-item", "dx=hiv")


@pytest.mark.parametrize(("seed", "k"), [(0, 2), (1, 3), (2, 5), (3, 12)])
def test_robfrugal_round_trips_through_mlxtend(run, save, load, tmp_path, seed, k):
    import pandas as pd
    from mlxtend.frequent_patterns import fpgrowth

    rows = baskets(seed, 400, 14)
    out = run("perturb", save(rows, "in.dat", " "), "--method", "robfrugal", "--k", k)
    assert [path.name for path in (out / "release/data").iterdir()] == ["in.dat"]
    lines = [line.split() for line in (out / "release/data/in.dat").read_text().splitlines()]
    counts = Counter(item for line in lines for item in line)
    assert (
        len(counts) == 14 and all(map(str.isdecimal, counts)) and min(Counter(counts.values()).values()) >= k
    )
    frame = pd.DataFrame({item: [item in line for line in lines] for item in counts})
    fpgrowth(frame, 19.5 / len(lines), use_colnames=True).to_csv(tmp_path / "mined.csv", sep=",\t"[seed % 2])
    decoded = run("reconstruct", tmp_path / "mined.csv", "--key", out / "key.json", *MINING, out="decoded")
    assert counts_in(decoded, load) == frequent_itemsets(rows, "0.05")


def test_robfrugal_reads_other_miners_and_refuses_results_that_do_not_fit(run, save, load, tmp_path):
    rows = baskets(4, 300)
    data = save(rows, "in.dat", " ")
    out = run("perturb", data, "--method", "robfrugal", "--k", 3)
    lines = [line.split() for line in (out / "release/data/in.dat").read_text().splitlines()]
    mined = frequent_itemsets(lines, Fraction(15, len(lines)))

    def decode(form, least=0):
        text = "".join(form.format(" ".join(items), n) for items, n in mined.items() if n >= least)
        (tmp_path / "mined.txt").write_text(text)
        return run("reconstruct", tmp_path / "mined.txt", "--key", out / "key.json", *MINING, out="decoded")

    for form in ("{} ({})\n", "{} #SUP: {}\r\n"):
        assert counts_in(decode(form), load) == frequent_itemsets(rows, "0.05")
    assert "itemsets are missing" in (decode("{} ({})\n", 25) / "summary.json").read_text()
    for form, least in [("{} ({}0)\n", 0), ("{} ({})\n", 150)]:
        with pytest.raises(InputError, match="do not fit this key"):
            decode(form, least)
    with pytest.raises(InputError, match="only way to decode"):
        run("perturb", data, "--method", "robfrugal")


def test_robfrugal_exchanges_items_so_that_no_row_holds_a_group():
    data = Dataset.from_baskets([["a", "b"]] * 9 + [["a"]] + [["c", "d"]] * 5 + [["c"]])
    encoded = robfrugal.encode(data, 2, np.random.default_rng(0))
    assert encoded.weak_groups == 0
    assert dict(zip(encoded.key.names, encoded.key.fakes, strict=True)) == {"a": 0, "b": 0, "c": 4, "d": 4}
    assert sorted(encoded.data.item_counts) == [9, 9, 10, 10]


@pytest.mark.parametrize("rows", [[], [[]], [[], ["b", "a,1"], [], [], ["b"], []]])
def test_empty_rows_are_written_as_empty_lines(tmp_path, rows):
    path = BasketFile("out.csv", ",").write(tmp_path, Dataset.from_baskets(rows))
    assert list(csv.reader(path.read_text().splitlines())) == [sorted(row) for row in rows]
