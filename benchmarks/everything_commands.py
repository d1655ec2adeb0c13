"""The lines for the commands that run on one machine."""

from functools import partial

import polars as pl
from everything_inputs import (
    CATEGORIES,
    MEASUREMENTS,
    MINING,
    QUASI_IDENTIFIERS,
    READING,
    many_candidates,
    shows,
)
from everything_lines import line
from measure import VEILMINE, measure

from veilmine.records.options import ON_BASKETS, Method

K = 10
ANONYMITY = "--quasi-identifiers", ",".join(QUASI_IDENTIFIERS), "--k", K
ANSWERS = ["sex", "smoker", "diabetic"]
"""Randomised response suits only columns of two values."""


def saying(bench, text, *arguments):
    figures = bench.time(*arguments)
    bench.require(text in figures.cost.output, f"it does not say {text!r}")
    return figures


def source(bench, form):
    return bench.patients.file(form), *READING[form]


def goal(bench, form):
    return *MINING, "--sensitive", bench.patients.sensitive(form)


def require_hidden(bench, form):
    bench.require(shows(bench.patients.file(form), form), "the planted rule never held")
    bench.require(bench.release and not any(shows(path, form) for path in bench.release), "it is not hidden")


def require_anonymous(bench):
    # A column that is generalised to one label may be left out.
    known = pl.selectors.by_name(QUASI_IDENTIFIERS, require_all=False)
    classes = pl.read_csv(*bench.release, infer_schema=False).group_by(known).len()["len"]
    bench.require(classes.min() >= K and classes.sum() > bench.patients.rows / 2, "the classes")


def mine(bench, form):
    figures = bench.time(*source(bench, form), *MINING, "--out", bench.out)
    bench.require_count(form)
    return figures


def candidates(bench, sites):
    wanted = bench.patients.rows
    figures = bench.time(*many_candidates(bench.folder, wanted, bench.seed, sites), "--out", bench.out)
    bench.require(0.9 < bench.summary["candidates"] / wanted < 1.1, "the number of candidates")
    return figures


def preview(bench):
    return saying(bench, f"{bench.patients.rows // 10:,}", *source(bench, "wide"))


def schema(bench):
    return saying(bench, "[columns.glucose]\nquantiles", bench.patients.file("wide"))


def split(bench, *flags, copies):
    figures = bench.time(bench.patients.file("wide"), *flags, "--out", bench.out)
    rows = sum(len(pl.read_csv(path)) for path in bench.out.iterdir())
    bench.require(rows == copies * bench.patients.rows, "the rows")
    return figures


def hide(bench, form, first_run=False):
    before = ("env", f"NUMBA_CACHE_DIR={bench.folder / 'compiled'}") * first_run
    figures = bench.time(*source(bench, form), *goal(bench, form), "--out", bench.out, before=before)
    bench.require_count(form)
    require_hidden(bench, form)
    return figures


def hide_anonymously(bench):
    columns = "--columns", ",".join([*QUASI_IDENTIFIERS, "smoker", "drug", "outcome"])
    figures = bench.time(
        bench.patients.file("wide"), *columns, *goal(bench, "wide"), *ANONYMITY, "--out", bench.out
    )
    require_hidden(bench, "wide")
    require_anonymous(bench)
    return figures


def without_rule(bench):
    """Three files in which the planted rule's consequent says nothing about the rest."""
    paths = []
    for path in bench.patients.by_rows("wide"):
        paths.append(bench.folder / path.name)
        pl.read_csv(path).with_columns(pl.col("outcome").shuffle(bench.seed)).write_csv(paths[-1])
    return paths


def verify(bench):
    return saying(bench, "rule is hidden", *without_rule(bench), *READING["wide"], *goal(bench, "wide"))


def compare(bench):
    figures = bench.time(
        *source(bench, "baskets"), *goal(bench, "baskets"), "--time-limit", 1, "--out", bench.out
    )
    hidden = pl.read_csv(bench.out / "comparison.csv").filter(hidden="yes")["algorithm"]
    bench.require("default" in hidden and len(hidden) > 30, "too few hiders hid the rule")
    return figures


def anonymize(bench):
    sensitive = "--sensitive-column", "diagnosis", "--l", 2
    figures = bench.time(bench.patients.file("wide"), *ANONYMITY, *sensitive, "--out", bench.out)
    require_anonymous(bench)
    return figures


def anonymize_baskets(bench):
    flags = "--sensitive-item", "readmitted", "--k", 3
    figures = bench.time(*source(bench, "baskets"), *flags, "--out", bench.out)
    counts = pl.read_csv(bench.out / "release" / "data" / "baskets.groups.csv")
    bench.require((3 * counts["count"] <= counts["rows"]).all(), "the groups")
    return figures


def perturbing(bench, method):
    if method is Method.RESPONSE:
        return bench.patients.file("wide"), "--columns", ",".join(ANSWERS)
    if method in (*ON_BASKETS, Method.ROBFRUGAL):
        return source(bench, "baskets")
    return bench.patients.file("wide"), "--columns", ",".join(MEASUREMENTS)


def perturb(bench, method):
    figures = bench.time(*perturbing(bench, method), "--out", bench.out)
    bench.require(bench.release and bench.summary["rows"] == bench.patients.rows, "the rows")
    return figures


def perturbed(bench, method):
    """The data and the key that `reconstruct` takes."""
    made = bench.folder / "perturbed"
    measure(
        VEILMINE,
        "perturb",
        *perturbing(bench, method),
        "--method",
        method,
        "--seed",
        bench.seed,
        "--out",
        made,
    )
    data = min(path for path in (made / "release").rglob("*") if path.suffix in (".csv", ".dat"))
    if method is not Method.ROBFRUGAL:
        return data, data.with_name("parameters.json")
    support = f"{float(MINING[1]) * bench.patients.rows / len(data.read_bytes().splitlines()) - 1e-6:.6f}"
    measure(VEILMINE, "mine", data, "--min-support", support, "--min-confidence", 1, "--out", made / "mined")
    return made / "mined" / "itemsets.csv", made / "key.json"


def require_estimate(bench, item, truth):
    found = pl.read_csv(bench.out / "itemsets.csv").row(by_predicate=pl.col("items") == item, named=True)
    bench.require(abs(found["estimate"] - truth) <= 5 * found["standard_error"], f"the estimate of {item}")


def reconstruct(bench, method):
    data, key = perturbed(bench, method)
    numeric = method in (Method.ADDITIVE, Method.MULTILEVEL)
    figures = bench.time(data, "--key", key, *(() if numeric else MINING), "--out", bench.out)
    if numeric:
        bins, truth = pl.DataFrame(bench.summary["tables"]["bmi"]), bench.patients.table["bmi"]
        mean = ((bins["From"] + bins["To"]) / 2).dot(bins["Reconstructed"])
        bench.require(abs(mean - truth.mean()) < truth.std() / 4, "the mean")
    elif method is Method.ROBFRUGAL:
        bench.require_count("baskets")
    elif method is Method.RESPONSE:
        require_estimate(bench, "smoker=smoker0", len(bench.patients.table.filter(smoker="smoker0")))
    else:
        require_estimate(bench, "smoker", len(bench.patients.codes.filter(code="smoker")))
    return figures


def simulate(bench, form):
    figures = bench.time(*bench.patients.by_rows(form), *READING[form], *MINING, "--out", bench.out)
    bench.require_count(form)
    return figures


def simulate_vertically(bench):
    flags = "--partition", "vertical", "--id-column", "patient", *READING["wide"], *goal(bench, "wide")
    figures = bench.time(*bench.patients.by_columns(), *flags, "--out", bench.out)
    bench.require_count("wide")
    require_hidden(bench, "wide")
    return figures


def demo(bench):
    figures = bench.time("--out", bench.out)
    bench.require(bench.release and not bench.summary["hiding"]["hiding_failure"], "the release")
    return figures


_IDENTIFIED = "--id-column", "patient", "--part", ",".join(CATEGORIES), "--part", ",".join(MEASUREMENTS)
_UNDONE = (*ON_BASKETS, Method.ADDITIVE, Method.MULTILEVEL, Method.ROBFRUGAL)
_FORMS = {"wide": 100_000, "long": 50_000, "baskets": 100_000}

LINES = [
    line("--help", "", None, partial(saying, text="simulate")),
    line("algorithms", "", None, partial(saying, text="default")),
    line("schema", "", 100_000, schema),
    line("split", "by rows", 100_000, lambda bench: split(bench, "--rows", 3, copies=1)),
    line("split", "by columns", 100_000, lambda bench: split(bench, *_IDENTIFIED, copies=2)),
    line("preview", "", 30_000, preview),
    *(line("mine", form, rows, partial(mine, form=form)) for form, rows in _FORMS.items()),
    line("mine", "by candidates", 400_000, partial(candidates, sites=1)),
    *(line("hide", form, rows, partial(hide, form=form)) for form, rows in _FORMS.items()),
    line("hide", "with `--k`", 30_000, hide_anonymously),
    line("hide", "the first run, which compiles", None, partial(hide, form="baskets", first_run=True)),
    line("verify", "three files", 100_000, verify),
    line("compare", "every hider", 1000, compare, small=500),
    line("anonymize", "wide", 100_000, anonymize),
    line("anonymize", "baskets", 30_000, anonymize_baskets),
    *(
        # Scaling compares every pair of rows, and refuses more than 2,000.
        line(f"perturb --method {method}", "", 200, partial(perturb, method=method), small=50)
        if method is Method.MDS
        else line(f"perturb --method {method}", "", 30_000, partial(perturb, method=method))
        for method in Method
    ),
    *(line("reconstruct", str(method), 20_000, partial(reconstruct, method=method)) for method in _UNDONE),
    line("demo", "", None, demo),
    line("simulate", "wide, 3 sites", 100_000, partial(simulate, form="wide")),
    line("simulate", "by candidates", 30_000, partial(candidates, sites=3)),
    line("simulate", "vertical, hiding", 1000, simulate_vertically, small=500),
]
