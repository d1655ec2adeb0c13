import math
import random
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mlxtend.frequent_patterns import association_rules, fpgrowth
from mlxtend.preprocessing import TransactionEncoder

from veilmine.data.agreement import on_common_values, spelling_warnings
from veilmine.data.dataset import Sanitized
from veilmine.data.draft import draft_schema
from veilmine.data.icd import roll_up
from veilmine.data.options import InputOptions
from veilmine.data.read import read
from veilmine.data.schema import load_schema
from veilmine.errors import InputError

EXAMPLES = Path(__file__).parents[2] / "examples"
VISITS = """id,seen,age,sex,dx,chol
1,2024-03-01,17,1.0,250.10,0
2,2024-02-01,40,0,038,200.5
2,2024-01-01,39,0,V57,?
"""


def agree(sources):
    """Files read as a study reads them: a column that one site leaves out, all do."""
    left_out = [name for source in sources for name in source.left_out]
    return on_common_values([source.without_columns(left_out) for source in sources])


def column(name, values):
    return name + "\n" + "".join(f"{value}\n" for value in values)


CASES = {
    "recode and labels": (
        'columns.sex = { recode = { 0 = 2 }, labels = { 1 = "male", 2 = "female" }, ignore = "male" }',
        [[], ["sex=female"], ["sex=female"]],
    ),
    "bins": ("columns.age.bins = [18, 40]", [["age=<18"], ["age=>=40"], ["age=[18-40)"]]),
    "labelled bins": (
        'columns.age = { bins = [18], labels = { "<18" = "child" } }',
        [["age=child"], ["age=>=18"], ["age=>=18"]],
    ),
    "marks of one column": (
        'columns.chol = { missing = [0.0, "?"], bins = [200.5] }\ncolumns.sex = {}',
        [["sex=1"], ["chol=>=200.5", "sex=0"], ["sex=0"]],
    ),
    "quantiles": ("columns.age.quantiles = 3", [["age=<=17"], ["age=>39"], ["age=(17-39]"]]),
    "a code written as a number": ("columns.dx.ignore = [250.10]", [[], ["dx=038"], ["dx=V57"]]),
    "roll-up": (
        'columns.dx.roll_up = "icd9-chapter"',
        [["dx=Endocrine and metabolic"], ["dx=Infectious diseases"], ["dx=Health status and services"]],
    ),
    "a swap under a new name": (
        'columns.male = { from = "sex", recode = { 0 = 1, 1 = 0 } }',
        [["male=0"], ["male=1"], ["male=1"]],
    ),
    "cohort": (
        'cohort = { age.min = 18, dx.exclude = ["v57"] }\ncolumns.band = { from = "age", bins = [30] }',
        [["band=>=30"]],
    ),
    "first line": ('id_column = "id"\nrepeats = "first"\ncolumns.age = {}', [["age=17"], ["age=40"]]),
    "first visit": (
        'id_column = "id"\nrepeats = "first"\norder_by = "seen"\ncolumns.age = {}',
        [["age=17"], ["age=39"]],
    ),
    "any visit": ('id_column = "id"\nrepeats = "any"\ncolumns.age = {}', [["age=17"], ["age=39", "age=40"]]),
    "a cohort of patients": (
        'id_column = "id"\nitem_columns = ["dx"]\ncohort.dx.values = ["V57"]',
        [["dx=038", "dx=V57"]],
    ),
    "a patient excluded by one line": (
        'id_column = "id"\nitem_columns = ["dx"]\ncohort.age.exclude = [39]',
        [["dx=250.10"]],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_schema_gives_the_same_items_from_the_input_and_from_its_release(load, tmp_path, case):
    schema, expected = CASES[case]
    source = load(VISITS, schema=schema)
    back = source.write_release(tmp_path / "r.csv", Sanitized(np.arange(len(expected)), source.dataset))
    for again in (source, back, read(tmp_path / "r.csv", InputOptions(schema=schema))):
        assert again.dataset.baskets() == expected


def test_a_release_holds_the_bin_and_not_the_measurement(load, tmp_path):
    source = load(VISITS, schema='missing = "?"\ncolumns.chol.bins = [100]')
    source.write_release(tmp_path / "r.csv", Sanitized(np.arange(3), source.dataset))
    assert (tmp_path / "r.csv").read_text().splitlines() == ["chol", "<100", ">=100", "?"]


def test_a_policy_can_see_every_column_that_a_schema_looks_at(load):
    source = load(VISITS, schema='cohort.age.min = 18\ncolumns.sex2.from = "dx"')
    assert (source.columns, source.inputs) == (("sex2",), ("age", "dx"))


def test_a_site_can_overrule_the_names_in_a_schema(save):
    with pytest.raises(InputError, match="no column 'sex'"):
        read(save("hiv\nyes\n"), InputOptions(schema='names = ["sex"]\ncolumns.sex = {}'), names=())


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ("columns.age.bin = [1]", "columns.age.bin: no such setting"),
        ("columns.age.bins = [2, 1]", "ascend"),
        ("columns.age.bins = [nan]", "finite"),
        ("columns.age = { bins = [1], quantiles = 2 }", "choose one"),
        ("version = 2", "version"),
        ("columns = [", "not TOML"),
        ('columns.dx.recode = { 250.10 = "x" }', "in quotes"),
        ("columns.sex.recode = { 0 = 1, 1 = 2 }", "also an old one"),
        ("columns.sex = { recode = { 0 = 9 }, missing = [9] }", "also an old one"),
        ('columns.age = { bins = [18], labels = { "<18" = 1 } }', "Use words"),
        ("columns.chol.bins = [100]", "'\\?'.*must hold numbers"),
        ("cohort.age.min = 18\ncolumns.age.bins = [40]", 'from = "age"'),
        # Whether or not the listed value is there, or the failure would tell.
        ('cohort.dx = { values = ["V57"], min = 0 }\ncolumns.sex = {}', "must hold numbers"),
        ('cohort.dx = { values = ["V99"], min = 0 }\ncolumns.sex = {}', "must hold numbers"),
        ("cohort.aeg.min = 18\ncolumns.sex = {}", "no column 'aeg'"),
        ('id_column = "pid"\nrepeats = "first"\ncolumns.sex = {}', "no column 'pid'"),
        ('id_column = "id"\nrepeats = "first"\norder_by = "dx"', "YYYY-MM-DD"),
        ('columns.dx.map = { file = "a.csv", from = "a", to = "b" }', "map file"),
    ],
)
def test_a_wrong_schema_is_named(load, schema, message):
    with pytest.raises(InputError, match=message) as raised:
        load(VISITS, schema=schema)
    assert raised.value.public


def test_a_decimal_comma_is_read_unless_it_could_mark_thousands(load):
    schema = "columns.x.bins = [2.4]"
    assert load("x;y\n2,3;a\n2,5;a\n", schema=schema).dataset.baskets() == [["x=<2.4"], ["x=>=2.4"]]
    with pytest.raises(InputError, match="decimals or thousands"):
        load("x;y\n2,300;a\n", schema=schema)


def test_exact_case(load):
    assert load("a\nx\nX\n", schema="exact_case = true").dataset.baskets() == [["a=x"], ["a=X"]]


def test_an_ignored_value_in_another_letter_case_is_dropped_with_a_note(load):
    content = "drug,outcome\nNo,NO\n"
    source = load(content, ignore_values=("No",))
    assert source.dataset.names == ()
    assert "also drops 'NO' in 'outcome'" in source.notes[0]
    assert load(content, ignore_values=("No",), schema="exact_case = true").dataset.names == ("outcome=NO",)


def test_a_code_map_travels_inside_the_schema(save, load):
    table = save("icd9;icd10\n250.10;E11.10\n038;A41.9\n", "map.csv")
    text = '[columns.icd10]\nfrom = "dx"\nmap = { file = "map.csv", from = "icd9", to = "icd10" }\n'
    schema = load_schema(save(text + 'roll_up = "icd10-category"\nignore = [250.10]', "s.toml"))
    table.unlink()
    assert load(VISITS, schema=schema).dataset.baskets() == [[], ["icd10=A41"], ["icd10=V57"]]
    assert load("icd10\nA41.1\n", schema=schema).dataset.baskets() == [["icd10=A41"]]


@pytest.mark.parametrize(
    ("code", "level", "expected"),
    [
        ("38.9", "icd9-category", "038"),
        ("0389", "icd9-category", "038"),
        ("E8490", "icd9-category", "E849"),
        ("459.9", "icd9-chapter", "Circulatory"),
        ("460", "icd9-chapter", "Respiratory"),
        ("999", "icd9-chapter", "Injury and poisoning"),
        ("E909", "icd9-chapter", "External causes"),
        ("D49.9", "icd10-chapter", "Neoplasms"),
        ("D3A00", "icd10-chapter", "Neoplasms"),
        ("d50", "icd10-chapter", "Blood"),
        ("H60.1", "icd10-chapter", "Ear"),
        ("T88", "icd10-chapter", "Injury and poisoning"),
        ("other", "icd10-chapter", "other"),
    ],
)
def test_icd(code, level, expected):
    assert roll_up(code, level) == expected


@pytest.mark.parametrize("seed", range(4))
def test_sites_find_the_quantiles_of_the_pooled_values(load, seed):
    chance = random.Random(seed)
    values = [round(chance.gauss(20, 40), 1) for _ in range(101)]
    schema = "columns.x.quantiles = 4"
    pooled = load(column("x", values), schema=schema).dataset
    sites = agree([load(column("x", part), schema=schema) for part in (values[:9], values[9:], [])])
    assert [row for site in sites for row in site.dataset.baskets()] == pooled.baskets()
    low, _, high = np.quantile(values, [0.25, 0.5, 0.75], method="inverted_cdf")
    assert {f"x=<={low:g}", f"x=>{high:g}"} < set(pooled.names)
    assert pooled.holding(pooled.find([f"x=<={low:g}"])).tolist() == [value <= low for value in values]


def test_a_site_maps_its_own_names_and_codes(save):
    data = save("Station 4\nGeschlecht;sex;Grad\nW;x;1.0\nm;x;k.A.\nmä;x;2\n".encode("cp1252"), "extract.csv")
    site = 'encoding = "cp1252"\nmissing = ["k.A."]\ncolumns = { sex = "Geschlecht", grade = "Grad" }\n'
    site += 'codes = { sex = { w = "F", "mä" = "m" }, grade = { 1 = 2, 2 = 1 } }\n'
    options = InputOptions(columns=("sex", "grade"))
    expected = [["grade=2", "sex=F"], ["sex=m"], ["grade=1", "sex=m"]]
    assert read(data, options, mapping=save(site, "map.toml")).dataset.baskets() == expected
    source = read(save(site + 'file = "extract.csv"', "site.toml"), options)
    back = source.write_release(data.with_name("r.csv"), Sanitized(np.arange(3), source.dataset))
    assert source.dataset.baskets() == back.dataset.baskets() == expected


def test_a_site_is_warned_of_codes_that_the_study_does_not_share(load):
    source = load("sex,num,cp\n" + "M,0,a\n" * 50 + "F,1,a\n" * 49 + "F,1,rare\n")
    frequent = ["sex=Male", "sex=f", "num=0", "num=1", "num=2", "cp=a", "elsewhere=1"]
    sex, num = spelling_warnings(source, frequent, Fraction(1, 10))
    assert "not frequent in the study: 'M'; frequent in the study but never here: 'Male'" in sex
    assert "In num, frequent in the study but never here: '2'" in num


CHANCE = random.Random(0)
SCREENED = [
    ("key", range(5000, 5200), True),
    ("token", [f"{CHANCE.getrandbits(40):x}" for _ in range(200)], True),
    ("PatientID", [at % 40 for at in range(200)], True),
    *(
        ("seen", [spelling.format(day=at % 28 + 1) for at in range(200)], True)
        for spelling in (
            "2024-05-{day:02}",
            "{day}.5.2024",
            "5/{day}/24 8:00",
            "{day}-May-2024",
            "May {day} 2024",
        )
    ),
    ("birth_date", [30000 + at % 90 for at in range(200)], True),
    ("weight", [round(CHANCE.gauss(80, 9), 1) for _ in range(200)], True),
    ("chol", [round(CHANCE.gauss(240, 55)) for _ in range(400)], True),
    ("key", range(20), False),
    ("age", [CHANCE.randrange(18, 95) for _ in range(200)], False),
    ("admission_type_id", [at % 8 for at in range(200)], False),
    ("icd_code", [f"{at}.1" for at in range(200)], False),
    ("primary", [f"{250 + at % 60}.{CHANCE.choice(['1', '01'])}" for at in range(400)], False),
    ("finding", [f"I{CHANCE.randrange(150)}" for _ in range(200)], False),
    ("concept", [4000000 + 977 * CHANCE.randrange(300) for _ in range(400)], False),
]


@pytest.mark.parametrize(("name", "values", "is_left_out"), SCREENED)
def test_identifiers_dates_and_measurements_are_mined_only_when_named(load, name, values, is_left_out):
    content = column(f"sex,{name}", [f"F,{value}" for value in values])
    source = load(content)
    assert source.columns == (("sex",) if is_left_out else ("sex", name))
    assert any(note.startswith("Left out") and name in note for note in source.notes) == is_left_out
    assert load(content, columns=(name,)).columns == (name,)


def test_a_column_left_out_at_one_site_is_left_out_at_all(load):
    large, small = (load(column("sex,key", [f"F,{at}" for at in range(rows)])) for rows in (200, 5))
    assert [site.dataset.names for site in agree([large, small])] == [("sex=F",)] * 2


def test_a_draft_is_a_working_schema_that_quotes_no_patient(veilmine, save, load, tmp_path):
    content = column(
        'mrn,"weight, kg",ward', [f"m{at},{60 + at / 10},{'?' if at % 2 else 'east'}" for at in range(99)]
    )
    veilmine("schema", save(content), "--out", tmp_path / "s.toml")
    draft = (tmp_path / "s.toml").read_text()
    assert "east" not in draft
    source = load(content, schema=draft)
    assert (source.columns, len(source.dataset.names)) == (("weight, kg", "ward"), 5)


def test_the_four_heart_hospitals_from_their_untouched_files(public_data):
    options = InputOptions(schema=load_schema(EXAMPLES / "heart.toml"))
    files = sorted((public_data / "health" / "heart").glob("processed.*.data"))
    rows = [row for site in agree([read(path, options) for path in files]) for row in site.dataset.baskets()]
    encoder = TransactionEncoder().fit(rows)
    frame = pd.DataFrame(encoder.transform(rows), columns=encoder.columns_)
    itemsets = fpgrowth(frame, (math.ceil(0.05 * 920) - 0.5) / 920)
    rules = association_rules(itemsets, min_threshold=0.8 - 1e-9)
    assert (len(rows), len(itemsets), (rules.consequents.map(len) == 1).sum()) == (920, 638, 580)


@pytest.mark.parametrize(
    ("example", "data", "rows", "item"),
    [
        ("omop", "eunomia_omop", 2694, "condition=Viral sinusitis"),
        ("fhir", "fhir_bulk_10", 13, "medication=lisinopril 10 MG Oral Tablet"),
        ("mimic", "mimic_iv_demo", 275, "diagnosis=Unspecified essential hypertension"),
        ("diabetes", "diabetes130/diabetic_data.csv.gz", 69_990, "diagnosis=Circulatory"),
        ("heart-labelled", "heart/processed.cleveland.data", 303, "chest_pain=asymptomatic"),
    ],
)
def test_each_example_gives_readable_names_and_a_release_that_reads_alike(
    public_data, tmp_path, example, data, rows, item
):
    options = InputOptions(schema=load_schema(EXAMPLES / f"{example}.toml"))
    source = read(public_data / "health" / data, options)
    assert source.dataset.rows == rows
    assert item in source.dataset.names
    source.write_release(tmp_path / source.release_name, Sanitized(np.arange(rows), source.dataset))
    again = read(tmp_path / source.release_name, options).dataset
    assert again.names == source.dataset.names
    assert np.array_equal(again.entries, source.dataset.entries)


def test_a_folder_is_drafted_as_a_long_table(public_data):
    folder = public_data / "health" / "fhir_bulk_10"
    source = read(folder, InputOptions(schema=draft_schema(folder, InputOptions())))
    assert source.item_columns == ("condition", "medication")


def test_an_empty_schema_file_is_not_taken_for_no_schema(tmp_path):
    (path := tmp_path / "schema.toml").write_text("\n")
    with pytest.raises(InputError, match="is empty"):
        load_schema(path)
