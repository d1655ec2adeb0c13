import json

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr

from veilmine.errors import InputError, LimitError
from veilmine.records import numeric

COLUMNS = ["--columns", "a,b,c"]


def measurements(rows, seed=0):
    mixing = np.array([[10, 3, 0.1], [0, 4, 0.2], [0, 0, 0.3]])
    return (np.random.default_rng(seed).standard_normal((rows, 3)) @ mixing + [120, 70, 5]).round(2)


@pytest.fixture
def perturb(run, save, load):
    """The released copies, with their rows back in the original order."""

    def release(data, *flags):
        lines = [
            ["a", "b", "c", "row", "secret"],
            *([*line, at, "x"] for at, line in enumerate(data.tolist())),
        ]
        out = run("perturb", save(lines), *COLUMNS, "--unchanged", "row", "--seed", 1, "--method", *flags)
        copies = []
        for path in sorted((out / "release").rglob("in.csv")):
            table = np.array([[*map(float, row.values())] for row in load(path)])
            assert (np.diff(table[:, -1]) < 0).any()
            copies.append(table[np.argsort(table[:, -1]), :-1])
        return copies

    return release


@pytest.mark.parametrize("flags", [[], ["--uniform"]])
def test_additive_noise_hides_values_and_gives_back_the_distribution(perturb, run, tmp_path, flags):
    data = measurements(6000)
    data[:, 0] += 60 * (np.arange(6000) % 2)
    (noisy,) = perturb(data, "additive", "--noise", "0.7", *flags)
    assert (noisy - data).std(axis=0) == pytest.approx(0.7 * data.std(axis=0), rel=0.03)
    folder = tmp_path / "out/release/data"
    out = run("reconstruct", folder / "in.csv", "--key", folder / "parameters.json", out="back")
    bins = json.loads((out / "summary.json").read_text())["tables"]["a"]
    true = np.histogram(data[:, 0], [*(line["From"] for line in bins), bins[-1]["To"]])[0] / 6000
    seen, rebuilt = (
        abs([line[key] for line in bins] - true).sum() / 2 for key in ("With noise", "Reconstructed")
    )
    assert rebuilt < seen / 3


def test_pooled_trust_levels_tell_no_more_than_the_best_copy(perturb):
    data = measurements(8000)

    def error(*copies):
        """Of the best linear guess, for an attacker who may even fit it to the truth."""
        known = np.hstack([*copies, np.ones((len(data), 1))])
        return np.linalg.lstsq(known, data)[1] / len(data) / data.var(axis=0)

    copies = perturb(data, "multilevel", "--noise", "1.2,1,1.5")
    for copy, level in zip(copies, (1, 1.2, 1.5), strict=True):
        assert error(copy) == pytest.approx(level**2 / (1 + level**2), rel=0.05)
    assert (error(*copies) > 0.997 * error(copies[0])).all()
    assert (error(*copies[1:]) > 0.997 * error(copies[1])).all()
    independent = [
        data + np.random.default_rng(n).standard_normal(data.shape) * data.std(axis=0) for n in (7, 8)
    ]
    assert (error(*independent) < 0.8 * error(independent[0])).all()


def test_svd_is_the_best_low_rank_table_and_sparsifying_moves_it_further(perturb):
    from sklearn.decomposition import PCA

    data = measurements(300)
    standard = (data - data.mean(axis=0)) / data.std(axis=0)
    pca = PCA(2).fit(standard)
    (plain,), (sparse,) = (
        (np.array(perturb(data, m)) - data.mean(axis=0)) / data.std(axis=0) for m in ("svd", "ssvd")
    )
    assert plain == pytest.approx(pca.inverse_transform(pca.transform(standard)), abs=1e-3)
    assert (
        np.linalg.norm(standard) / 2
        > np.linalg.norm(sparse - standard)
        > 1.01 * np.linalg.norm(plain - standard)
    )


def test_scaling_keeps_the_order_of_distances(perturb):
    data = measurements(80)
    (points,) = perturb(data, "mds")
    assert points.shape == (80, 2)
    assert spearmanr(pdist(points), pdist(data / data.std(axis=0))).statistic > 0.9
    with pytest.raises(LimitError):
        perturb(measurements(2001), "mds")


def test_scaling_fits_as_well_as_scikit_learn_even_with_ties_and_equal_rows():
    from sklearn.manifold import MDS

    data = np.random.default_rng(0).integers(4, size=(60, 5)).astype(float)
    data = np.vstack([data, data[:5]]) - data.mean(axis=0)
    ours = numeric.scale_by_ranks(data, 2, np.random.default_rng(0))
    theirs = MDS(2, metric_mds=False, init="classical_mds", max_iter=50).fit_transform(data)
    fits = [spearmanr(pdist(points), pdist(data)).statistic for points in (ours, theirs, data[:, :2])]
    assert fits[0] > fits[1] - 0.01 > fits[2]
    assert ours[-5:] == pytest.approx(ours[:5], abs=1e-3)


def test_condensation_keeps_the_covariance_and_no_row(run, save, load):
    data = measurements(3007)
    out = run(
        "perturb", save([list("abc"), *data.tolist()]), *COLUMNS, "--method", "condensation", "--seed", 1
    )
    drawn = np.array([[*map(float, row.values())] for row in load(out / "release/data/in.csv")])
    assert np.cov(drawn.T) == pytest.approx(np.cov(data.T), rel=0.06)
    assert not set(map(tuple, drawn.tolist())) & set(map(tuple, data.tolist()))
    groups = numeric.neighbour_groups(data, 20, np.random.default_rng(0))
    assert set(np.bincount(groups)) == {20, 27}
    assert np.mean([data[groups == group, 0].std() for group in range(150)]) < data[:, 0].std() / 4


def test_swapping_keeps_each_column_and_moves_each_value_a_little(perturb):
    data = np.argsort(measurements(500), axis=0).astype(float)
    (swapped,) = perturb(data, "swap", "--window", "5%")
    assert (np.sort(swapped, axis=0) == np.sort(data, axis=0)).all()
    assert abs(swapped - data).min() >= 1 and abs(swapped - data).max() < 25


def test_rows_with_a_gap_are_withheld(run, save, load):
    data = save([["a", "b"], ["1,5", 1], ["?", 2], ["2,5", 3], [7, 4]], separator=";")
    out = run("perturb", data, "--columns", "a,b", "--missing", "?", "--method", "swap", "--window", 1)
    assert sorted(row["a"] for row in load(out / "release/data/in.csv", ";")) == ["1,5", "2,5", "7"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("svd --columns a,b,sum", "would be released as it is"),
        ("svd --columns a,b", "--rank must be below"),
        ("additive --columns a,word", "'word' must hold numbers"),
        ("additive --columns a,day", "'day' must hold numbers"),
        ("additive --columns a,same", "one value in every row"),
        ("additive --columns a --noise 0", "--noise must be"),
        ("additive", "needs --columns"),
        ("condensation --columns a,b --k 51", "--k 51 is impossible"),
    ],
)
def test_refusals(run, save, tmp_path, flags, message):
    data = save(
        [
            ["a", "b", "sum", "word", "same", "day"],
            *([n, n * n, n + n * n, "x", 1, f"{1950 + n}-01-01"] for n in range(50)),
        ]
    )
    with pytest.raises(InputError, match=message):
        run("perturb", data, "--method", *flags.split())
    assert not (tmp_path / "out/release").exists()
