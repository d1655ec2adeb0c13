import csv
import gzip
import io
import tracemalloc
from functools import partial

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from veilmine.data.dataset import typed_key
from veilmine.data.delimited import read_delimited
from veilmine.data.options import Format, InputOptions
from veilmine.data.read import read
from veilmine.errors import InputError

# With the time in it, a test's name could differ between the processes that share the tests.
zipped = partial(gzip.compress, mtime=0)
CLEAN = "sex,ward,grade\nF,Süd,4\nM,north,\nF,north,2\n"
ITEMS = [["grade=4", "sex=f", "ward=süd"], ["sex=m", "ward=north"], ["grade=2", "sex=f", "ward=north"]]
LONG = {"id_column": "id", "item_columns": ("dx",)}

AS_SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "byte-order mark": "\ufeff" + CLEAN,
    "upper case": CLEAN.upper(),
    "mixed case": CLEAN.replace("F,north", "f,NORTH"),
    "spaces": CLEAN.replace(",", " , "),
    "decomposed accent": CLEAN.replace("ü", "u\u0308"),
    "decimals": CLEAN.replace("4", "4.0"),
    "decimal comma": CLEAN.replace(",", ";").replace("4", "4,0"),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "empty rows": CLEAN.replace("\n", "\n,,\n , ,\n"),
    "title": "Ward census\n\n" + CLEAN,
    "padded title": "Ward census,,\n,,\n" + CLEAN,
    "caption": "Exported:,2024-05-01,\n" + CLEAN,
    "title with commas": "Census, by ward\n" + CLEAN.replace(",", ";"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": CLEAN.replace("4\n", "4,,\n"),
    "unnamed index": ",sex,ward,grade\n0,F,Süd,4\n1,M,north,\n2,F,north,2\n",
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "space before a quote": CLEAN.replace(",north", ', "north"'),
    "header again": CLEAN.replace("M,", "sex,ward,grade\nM,"),
    "gzip": zipped(CLEAN.encode()),
}


@pytest.mark.parametrize("how", AS_SAVED)
@pytest.mark.parametrize("columns", [(), ("Sex", "ward", "grade")])
def test_a_file_as_people_save_it_reads_like_the_clean_one(load, how, columns):
    baskets = load(AS_SAVED[how], columns=columns).dataset.baskets()
    assert [[item.lower() for item in row] for row in baskets] == ITEMS


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (CLEAN.encode("cp1252"), {}, "Line 2.*--encoding"),
        (CLEAN.encode("utf-16"), {}, "--encoding"),
        ("secret,b\n".encode("utf-16-le"), {}, "--encoding"),
        (CLEAN, {"encoding": "klingon"}, "not a known encoding"),
        (CLEAN, {"encoding": "hex"}, "not a known encoding"),
        (zipped(CLEAN.encode())[:-9], {}, "cut short"),
        (CLEAN + "secret,x\n", {}, "Line 5 has 2 cell"),
        (CLEAN + "secret,x,1,2\n", {}, "Line 5 has 4 cell.*--format baskets"),
        (CLEAN + "Total,,6\n", {}, "totals"),
        (CLEAN + 'F,"secret,1\nM,x,2\n', {}, "never closed"),
        ("63,1,4\n67,0,4\n", {}, "--names"),
        ("1 2\n3\n", {}, "separated by spaces"),
        ("a b c\n" + "x y z\n" * 3, {}, "separated by spaces"),
        ("63,1,4\n67,0,4\n", {"names": ("a", "b")}, "each column in --names"),
        (CLEAN, {"names": ("sex", "ward", "stage")}, "Leave --names out"),
        ("x,y\n" + "1,2\n" * 6, {"names": ("a", "b")}, "Leave --names out"),
        (CLEAN, {"columns": ("wards",)}, "Did you mean 'ward'"),
        ("secret,Secret\nx,y\n", {}, "same name"),
        (CLEAN, {"format": Format.LONG}, "--item-column"),
        (CLEAN, {"item_columns": ("ward",)}, "--id-column"),
        (CLEAN, {"format": Format.BASKETS, "columns": ("a",)}, "no columns"),
        ("id,dx\n1,a\n,secret\n", LONG, "no identifier"),
        (b"PK\x03\x04 secret", {}, "zip archive"),
        (b"PAR1\0 secret", {}, "Parquet file is damaged"),
    ],
)
def test_an_unclear_file_gets_a_message_whose_public_part_quotes_no_data(load, content, options, message):
    with pytest.raises(InputError, match=message) as raised:
        load(content, **options)
    assert raised.value.public
    assert not any(word in raised.value.public for word in ("secret", "data.csv", "Line "))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_named_encoding_is_read(load, encoding):
    assert "ward=Süd" in load(CLEAN.encode(encoding), encoding=encoding).dataset.names


@pytest.mark.parametrize(
    ("content", "options", "names"),
    [
        ("dx\na|b\nc|d\n", {"columns": ("dx",)}, ("dx=a|b", "dx=c|d")),
        ("1,5;2,5\n", {"names": ("a", "b")}, ("a=1,5", "b=2,5")),
        ("x^2,y\n1,2\n", {}, ("x^2=1", "y=2")),
    ],
)
def test_marks_inside_cells_do_not_mislead(load, content, options, names):
    assert load(content, **options).dataset.names == names


def test_a_row_of_units_is_no_patient(load):
    source = load("sex,weight\n,kg\n" + "F,60\n" * 6)
    assert (source.dataset.rows, source.dataset.names) == (6, ("sex=F", "weight=60"))
    assert "Passed over 1 line" in source.notes[0]


def test_a_sparse_first_row_is_no_title_when_there_is_no_header(load):
    assert load("1,,\n2,3,4\n", names=("a", "b", "c")).dataset.rows == 2


def test_a_repeated_item_counts_once(load):
    assert load("C,O,O,K\n", format=Format.BASKETS).dataset.baskets() == [["C", "K", "O"]]
    assert load("id,dx\n7,a\n8,\n7.0,A\n7,a\n", **LONG).dataset.baskets() == [["dx=a"], []]


def test_equal_values_in_different_columns_are_different_items(load):
    assert load("a,b\na,b\nb,a\n").dataset.baskets() == [["a=a", "b=b"], ["a=b", "b=a"]]


def test_whole_numbers_read_alike_and_codes_stay_as_written(load):
    source = load(
        "n,code,icd,x\n4.0,007,250.10,None\n4,7,250.1,NA\n?,7.0,4.0,?\n-9.0,,,\n", missing=("?", "-9")
    )
    assert set(source.dataset.names) == {
        *("n=4", "code=007", "code=7", "code=7.0", "icd=250.10", "icd=250.1", "icd=4.0", "x=None", "x=NA")
    }
    assert source.dataset.rows == 4
    assert source.text_columns == {"code", "icd", "x"}
    assert {"n=4", "n=4.0"} <= set(source.with_text_columns(["N"]).dataset.names)
    assert typed_key("N=4.0", source.dataset.names) == "n=4"
    assert typed_key("icd=4.0", source.dataset.names) == "icd=4.0"


def test_the_commonest_spelling_is_shown(load):
    assert load("a\nyes\nYes\nYes\nb\n").dataset.names == ("a=b", "a=Yes")


def test_a_row_with_no_mined_item_still_counts(load):
    assert load("a,b\nNo,x\n,y\n,\n", columns=("a",), ignore_values=("no",)).dataset.baskets() == [[], []]


@pytest.mark.parametrize("options", [{}, LONG, {"format": Format.BASKETS}, {"columns": ("dx",)}])
@pytest.mark.parametrize("content", ["", "\n\n"])
def test_an_empty_file_is_a_site_with_no_rows(load, content, options):
    assert load(content, **options).dataset.rows == 0
    assert load("id,dx\n", **LONG).dataset.rows == 0


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("1 2 \n\n3\t1\r\n", "a.dat"),
        (zipped(b"1 2\n3 1"), "a.DAT.gz"),
        ("1 2\n3 1\n", "a.txt"),
        ("sep=;\n1;2;\n;;\n3; 1;\n", "a.csv"),
        ('"1",2\n3,1\n', "a.csv"),
    ],
)
def test_baskets(load, content, name):
    assert load(content, name, format=Format.BASKETS).dataset.baskets() == [["1", "2"], ["1", "3"]]


def test_identifiers_are_cleaned(load):
    source = load("id,a\n\ufeffAB ,x\ne\u0301,x\n7.0,x\n007,x\n", id_column="ID")
    assert source.identifiers() == ["ab", "é", "7", "007"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,a\n41,x\n42,x\n42.0,y\n", "Duplicate"),
        ("id,a\n42,x\n,y\n", "no identifier"),
        ("a\nx\n", "no column"),
    ],
)
def test_bad_identifiers_matter_only_for_linking(load, content, message):
    source = load(content, id_column="id")
    with pytest.raises(InputError, match=message) as raised:
        source.identifiers()
    assert "42" not in raised.value.public


def test_a_vertical_site_uses_the_columns_that_it_has(load):
    options = {**LONG, "columns": ("sex", "payer"), "only_present": True}
    wide, long = load("id,sex,zip\n1,F,9\n", **options), load("id,dx\n1,a\n1,b\n", **options)
    assert (wide.format, wide.dataset.baskets()) == (Format.TABLE, [["sex=F"]])
    assert (long.format, long.dataset.baskets()) == (Format.LONG, [["dx=a", "dx=b"]])


@given(
    st.lists(st.lists(st.text('ab,;"\n\té=', min_size=1, max_size=4), min_size=3, max_size=3), max_size=6),
    st.sampled_from(",;\t"),
)
def test_cells_are_those_of_the_csv_module(rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["x", "y", "z"], *rows])
    table = read_delimited(text.getvalue().encode(), InputOptions(columns=("x", "y", "z")))
    assert table.load([0, 1, 2]).rows() == [tuple(row) for row in rows if "".join(row).strip()]


def test_a_stray_quote_is_text(load):
    assert load('a,b\n5" x,y\n6" x,z\n').dataset.names == ('a=5" x', 'a=6" x', "b=y", "b=z")


def test_sparse_codes_take_memory_in_proportion_to_the_entries(tmp_path):
    codes = np.random.default_rng(0).integers(7000, size=100_000)
    pl.DataFrame({"id": np.arange(100_000) // 10, "dx": codes}).write_csv(tmp_path / "a.csv")
    tracemalloc.start()
    data = read(tmp_path / "a.csv", InputOptions(**LONG)).dataset
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(data.entries) == len(set(zip(np.arange(100_000) // 10, codes, strict=True)))
    assert peak < 15e6  # a byte for each patient and code would be 70 MB


@pytest.mark.parametrize("schema", [None, "exact_case = true"])
def test_a_no_break_space_is_a_space(load, schema):
    source = load("dx,sex\nhigh CRP,F\nhigh\xa0CRP,F\n", schema=schema)
    assert source.dataset.baskets() == [["dx=high CRP", "sex=F"]] * 2
