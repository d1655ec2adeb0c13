"""Invented patients, as a wide table, a long table and baskets. The seed draws their structure too.

Each form has one planted rule, whose count is known without the product.
"""

import math
from fractions import Fraction
from functools import cached_property

import numpy as np
import polars as pl

SUPPORT, CONFIDENCE = "0.02", "0.6"
MINING = "--min-support", SUPPORT, "--min-confidence", CONFIDENCE

CATEGORIES = {"sex": 2, "smoker": 2, "diabetic": 2, "admission": 4, "insurer": 5, "ward": 9, "diagnosis": 40}
CATEGORIES |= {"region": 60, "drug": 12, "outcome": 3}
MEASUREMENTS = ["bmi", "pressure", "cholesterol", "glucose"]
QUASI_IDENTIFIERS = ["age", "sex", "region"]
RULES = {
    "wide": ("drug=trial", "smoker=smoker0", "outcome=readmitted"),
    "long": ("code=trial", "code=smoker", "code=readmitted"),
    "baskets": ("trial", "smoker", "readmitted"),
}
"""Two items that lead to the third."""
READING = {
    "wide": ("--columns", ",".join(CATEGORIES)),
    "long": ("--id-column", "patient", "--item-column", "code"),
    "baskets": (),
}
_PROFILES, _CODES, _BUNDLES = 8, 300, 40


class Patients:
    """Files are written when they are first asked for."""

    def __init__(self, folder, rows, seed):
        self.folder, self.rows, self._seed = folder, rows, seed
        folder.mkdir()

    def _randoms(self):
        """One for the structure, which all sizes share, and one for the rows."""
        return np.random.default_rng(self._seed), np.random.default_rng([self._seed, self.rows])

    @cached_property
    def table(self):
        """Each patient has a hidden profile, on which every column depends."""
        shape, draw = self._randoms()
        profiles = draw.choice(_PROFILES, self.rows, p=shape.dirichlet([3] * _PROFILES))
        columns = {"patient": "MRN" + pl.Series(draw.permutation(self.rows) + 10**7).cast(pl.String)}
        for name, count in CATEGORIES.items():
            odds = shape.dirichlet(2 / np.arange(1, count + 1), _PROFILES) * 0.8 + 0.2 / count
            values = np.empty(self.rows, dtype=np.int64)
            for profile in range(_PROFILES):
                values[profiles == profile] = draw.choice(count, (profiles == profile).sum(), p=odds[profile])
            columns[name] = pl.Series([f"{name}{value}" for value in range(count)]).gather(values)
        for name, mean in zip(["age", *MEASUREMENTS], [58, 27, 130, 200, 110], strict=True):
            values = mean * (shape.normal(1, 0.1, _PROFILES)[profiles] + draw.normal(0, 0.12, self.rows))
            columns[name] = values.astype(np.int64) if name == "age" else values.round(1)
        trial = draw.random(self.rows) < 0.12
        smokes = (columns["smoker"] == "smoker0").to_numpy() | trial & (draw.random(self.rows) < 0.3)
        readmitted = draw.random(self.rows) < np.where(trial & smokes, 0.8, 0.1)
        for item, rows in zip(RULES["wide"], [trial, smokes, readmitted], strict=True):
            name, value = item.split("=")
            columns[name] = columns[name].scatter(np.flatnonzero(rows), value)
        unknown = np.flatnonzero(draw.random(self.rows) < 0.03)
        return pl.DataFrame(columns | {"insurer": columns["insurer"].scatter(unknown, None)})

    @cached_property
    def codes(self):
        """A line for each patient and code: most of two bundles that go together, and a few strays."""
        shape, draw = self._randoms()
        names = pl.Series([*(f"D{code:03}" for code in range(_CODES)), *RULES["baskets"]])
        odds = 1 / np.arange(5, _CODES + 5)
        bundles = shape.choice(_CODES, (_BUNDLES, 5), p=odds / odds.sum())
        chosen = draw.choice(_BUNDLES, (self.rows, 2), p=shape.dirichlet([1] * _BUNDLES))
        planted = np.tile(np.arange(_CODES, len(names)), (self.rows, 1))
        strays = draw.choice(_CODES, (self.rows, 3), p=odds / odds.sum())
        codes = np.hstack([strays, bundles[chosen].reshape(self.rows, -1), planted])
        kept = draw.random(codes.shape) < [1, 0.5, 0.5, *[0.7] * 10, 0.15, 0.4, 0.1]
        kept[:, -1] |= kept[:, -3] & kept[:, -2] & (draw.random(self.rows) < 0.8)
        lines = pl.DataFrame({"row": np.nonzero(kept)[0], "code": names.gather(codes[kept])})
        return lines.unique(maintain_order=True).select(patient=pl.format("MRN{}", "row"), code="code")

    def frame(self, form):
        if form == "baskets":
            return self.codes.group_by("patient", maintain_order=True).agg("code").select("code")
        return self.table if form == "wide" else self.codes

    def file(self, form):
        path = self.folder / ("baskets.dat" if form == "baskets" else f"{form}.csv")
        if not path.exists():
            write(self.frame(form), path)
        return path

    def by_rows(self, form, sites=3):
        frame = self.frame(form)
        paths = [self.folder / f"site{site}-{self.file(form).name}" for site in range(sites)]
        return [write(frame.gather_every(sites, site), path) for site, path in enumerate(paths)]

    def by_columns(self):
        """A hospital and a pharmacy, with the same patients in different orders."""
        columns = list(CATEGORIES)
        hospital, pharmacy = (self.table.select("patient", *own) for own in (columns[1::2], columns[::2]))
        return write(hospital, self.folder / "hospital.csv"), write(
            pharmacy.reverse(), self.folder / "pharmacy.csv"
        )

    def sensitive(self, form):
        (path := self.folder / f"{form}.txt").write_text(rule(form))
        return path

    def count(self, form):
        """How many rows hold the planted rule."""
        return counts_in(self.file(form), form)[0]


def rule(form):
    return "{} & {} => {}".format(*RULES[form])


def write(frame, path):
    if frame.dtypes[0] == pl.List:
        frame.select(pl.first().list.join(" ")).write_csv(path, include_header=False)
    else:
        frame.write_csv(path)
    return path


def counts_in(path, form):
    """The rows of a file that hold the planted rule, those that hold its antecedent, and all of them."""
    frame = pl.scan_csv(path, has_header=form != "baskets", infer_schema=False)
    if form == "wide":
        holds = frame.select(pl.col(name) == value for name, value in (i.split("=") for i in RULES[form]))
    elif form == "long":
        found = ((pl.col("code") == code).any().alias(code) for code in RULES["baskets"])
        holds = frame.group_by("patient").agg(found).drop("patient")
    else:
        holds = frame.select(pl.first().str.contains(code).alias(code) for code in RULES[form])
    first, second, third = holds.collect()
    return (first & second & third).sum(), (first & second).sum(), len(first)


def shows(path, form):
    whole, antecedent, rows = counts_in(path, form)
    return whole >= Fraction(SUPPORT) * rows and whole >= Fraction(CONFIDENCE) * antecedent


def many_candidates(folder, candidates, seed, sites):
    """Files and thresholds at which every item is frequent and no pair is, so that each pair is counted."""
    items, length = round(math.sqrt(2 * candidates)), 8
    codes = np.random.default_rng(seed).integers(items, size=(sites, 30_000 // sites, length))
    paths = [folder / f"candidates{site}.dat" for site in range(sites)]
    for path, own in zip(paths, codes, strict=True):
        np.savetxt(path, own, "D%d")
    return *paths, "--min-support", f"{length / items / 2:.6f}", "--min-confidence", CONFIDENCE
