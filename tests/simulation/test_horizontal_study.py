"""`veilmine simulate`, through real processes and real TLS."""

import json
import stat
from itertools import combinations

import pytest

import naive
import studies
from studies import baskets_of, itemsets_in, read_table, rules_in, thresholds, write_table

QUICK = "--key-bits", 2048


def test_the_demo_hides_its_rule_at_each_site_and_in_every_pooling(veilmine, tmp_path):
    shown = veilmine("demo", "--out", tmp_path).stdout
    assert all(words in shown for words in ("Synthetic", "trial drug", "Lost", "report.html"))
    originals = [baskets_of(read_table(path)) for path in sorted((tmp_path / "synthetic-data").iterdir())]
    released = [baskets_of(read_table(path)) for path in sorted((tmp_path / "release" / "data").iterdir())]
    before = naive.strong_rules([row for part in originals for row in part], "0.03", "0.65")
    assert rules_in(tmp_path / "rules.csv") == before

    def sensitive(rules):
        left, right = {"diagnosis=heart failure", "treatment=trial drug"}, {"outcome=readmitted"}
        return {rule for rule in rules if rule[0] >= left and rule[1] == right}

    assert sensitive(before)
    for size in (1, 2, 3):
        for parts in combinations(released, size):
            assert not sensitive(
                naive.strong_rules([row for part in parts for row in part], "0.0285", "0.6175")
            )
    after = naive.strong_rules([row for part in released for row in part], "0.03", "0.65")
    published = rules_in(tmp_path / "release" / "rules.csv")
    assert published and published.items() <= after.items()
    summary = json.loads((tmp_path / "summary.json").read_text())
    # A test takes four rounds. Finding the items takes about nine, and there is one for each level.
    assert 40 <= next(p["rounds"] for p in summary["study"]["phases"] if p["name"] == "Mining") <= 80
    figures = summary["hiding"]
    assert figures["lost_rules"] == len(before.keys() - after.keys() - sensitive(before))
    assert figures["ghost_rules"] == len(after.keys() - before.keys())
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in tmp_path.glob("re*"))


def test_baskets_are_hidden_at_the_threshold_with_an_empty_site(veilmine, tmp_path):
    texts = {"a.dat": "A B\n" * 3 + "C\n" * 9, "b.dat": "A B\n" * 4 + "C\n" * 9, "empty.dat": ""}
    for name, text in {**texts, "secret.txt": "A => B\n"}.items():
        (tmp_path / name).write_text(text)
    flags = *thresholds("28%", "0"), "--sensitive", "secret.txt", "--literal", *QUICK
    veilmine("simulate", *texts, *flags, "--out", "out", cwd=tmp_path)
    assert itemsets_in(tmp_path / "out")[frozenset("AB")] == 7
    lines = [
        line.split()
        for name in texts
        for line in (tmp_path / "out/release/data" / name).read_text().splitlines()
    ]
    assert len(lines) == 25 and all(lines)
    assert frozenset("AB") not in naive.frequent_itemsets(lines, "0.28")
    assert {name: (tmp_path / name).read_text() for name in texts} == texts


def test_sites_read_alike_as_if_pooled(veilmine, tmp_path):
    """Only one site's codes show that the column is text, and neither site's own median is the joint one."""
    rows = [{"code": "250.0", "n": "4.0", "age": age} for age in range(20, 30)]
    more = [{"code": code, "n": "4", "age": 60 + n} for n, code in enumerate(["250.0", "250.10", "250"] * 4)]
    files = [
        write_table(tmp_path / f"{n}.csv", part, list(rows[0]))
        for n, part in enumerate([rows, more, rows + more])
    ]
    (schema := tmp_path / "schema.toml").write_text("[columns]\ncode = {}\nn = {}\nage = {quantiles = 2}\n")
    flags = "--schema", schema, *thresholds(0.1, 0.5)
    veilmine("simulate", *files[:2], *flags, *QUICK, "--out", tmp_path / "joint")
    veilmine("mine", files[2], *flags, "--out", tmp_path / "pooled")
    found = itemsets_in(tmp_path / "joint")
    assert found == itemsets_in(tmp_path / "pooled")
    assert [found[frozenset([item])] for item in ("code=250.0", "n=4", "age=<=60")] == [14, 22, 11]


def test_the_four_heart_hospitals(veilmine, public_data, tmp_path, request):
    files = sorted((public_data / "health" / "heart").glob("processed.*"))
    schema = request.config.rootpath / "examples" / "heart.toml"
    veilmine("simulate", *files, "--schema", schema, *thresholds(0.05, 0.8), *QUICK, "--out", tmp_path)
    names = "age,sex,cp,trestbps,chol,fbs,restecg,thalach,exang,oldpeak,slope,ca,thal,num"
    cells = [line.replace(".0", "").split(",") for file in files for line in file.read_text().split()]
    rows = [dict(zip(names.split(","), [*line[:-1], min(line[-1], "1")], strict=True)) for line in cells]
    expected = naive.frequent_itemsets(
        baskets_of(rows, ["sex", "cp", "fbs", "restecg", "exang", "slope", "thal", "num"]), "0.05"
    )
    assert itemsets_in(tmp_path) == expected
    assert (len(expected), len(rules_in(tmp_path / "rules.csv"))) == (638, 580)


def test_groceries_gives_the_rules_of_arules(veilmine, public_data, tmp_path):
    files = studies.by_lines(tmp_path, public_data / "baskets" / "groceries.csv")
    flags = "--format", "baskets", *thresholds(0.001, 0.25), "--sum", "shares", *QUICK
    veilmine("simulate", *files, *flags, "--out", tmp_path / "out")
    rules = [
        (int(r["count"]), int(r["antecedent_count"])) for r in read_table(tmp_path / "out" / "rules.csv")
    ]
    assert sum(2 * count >= antecedent for count, antecedent in rules) == 5668
    assert sum(count >= 60 for count, _ in rules) == 463


@pytest.mark.parametrize(
    ("second", "flags", "code", "words"),
    [
        (None, (), 2, "b.csv: No such file"),
        ("x,y\n1,2\n", ("--min-support", "5"), 2, "above 0 and at most 1"),
        ("x,y\n1,2\n", ("--key-bits", "1024"), 2, "--key-bits must be"),
        ("x,z\n1,2\n", ("--columns", "x,y"), 2, "b.csv: The table has no column 'y'"),
        ("x,z\n1,2\n", (), 2, "a has y, which b lacks"),
        ("x,y\n1,2\n", ("--sensitive", "typo.txt"), 2, "No site has an item that matches 'y=22'"),
        ("x,y\n1,2\n", ("--sensitive", "all.txt"), 3, "Every row would have to be withheld"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_no_release(veilmine, tmp_path, second, flags, code, words):
    texts = {"a.csv": "x,y\n1,2\n", "b.csv": second, "typo.txt": "x=1 => y=22", "all.txt": "x=1 => y=2"}
    for name in filter(texts.get, texts):
        (tmp_path / name).write_text(texts[name])
    (tmp_path / "out/release/data").mkdir(parents=True)
    (tmp_path / "out/release/data/stale.csv").touch()
    arguments = "a.csv", "b.csv", *thresholds(0.5, 0.5), *QUICK, *flags, "--out", "out"
    (message,) = veilmine("simulate", *arguments, cwd=tmp_path, exits=code).stderr.splitlines()
    assert words in message
    assert not list((tmp_path / "out").iterdir())


def test_a_blow_up_exits_5_with_advice(veilmine, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.dat").write_text(" ".join(map(str, range(40))))
    done = veilmine(
        "simulate", "a.dat", "b.dat", *thresholds(1, 1), *QUICK, "--out", "out", cwd=tmp_path, exits=5
    )
    assert "--ignore-value" in done.stderr
