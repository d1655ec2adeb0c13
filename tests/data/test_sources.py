import datetime
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from veilmine.data.dataset import Sanitized
from veilmine.data.frames import from_polars
from veilmine.data.options import Format, InputOptions
from veilmine.data.read import read
from veilmine.errors import InputError

HOSTILE = "x'); DROP TABLE visits; --"
COLUMNS = {"grade": [4.0, None, 2.0], "note": ["=1+1", "007", HOSTILE]}
ITEMS = [["grade=4", "note==1+1"], ["note=007"], ["grade=2", f"note={HOSTILE}"]]


def check_round_trip(path, folder, name):
    source = read(path, InputOptions())
    assert source.release_name == name
    (folder / "out").mkdir()
    source.write_release(folder / "out" / name, Sanitized(np.arange(3), source.dataset))
    assert source.dataset.baskets() == read(folder / "out" / name, InputOptions()).dataset.baskets() == ITEMS
    return folder / "out" / name


def test_excel(tmp_path):
    xlsxwriter = pytest.importorskip("xlsxwriter")
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"strings_to_formulas": False}) as book:
        book.add_worksheet("cover").write(0, 0, "Exported in May")
        page = book.add_worksheet("visits")
        page.write(0, 1, "Ward census")
        for at, (name, cells) in enumerate(COLUMNS.items(), 1):
            page.write_column(2, at, [name, *cells])
        book.add_worksheet("other").write_column(0, 0, ["a", True])
    release = check_round_trip(tmp_path / "a.xlsx", tmp_path, "a.xlsx")
    assert b"<f>" not in zipfile.ZipFile(release).read("xl/worksheets/sheet1.xml")
    (tmp_path / "site.toml").write_text('file = "a.xlsx"\nsheet = "other"')
    assert read(tmp_path / "site.toml", InputOptions()).dataset.names == ("a=true",)


def test_parquet(tmp_path):
    pl.DataFrame({**COLUMNS, "scan": [b"\xff", b"", b""]}).write_parquet(tmp_path / "a.parquet")
    release = check_round_trip(tmp_path / "a.parquet", tmp_path, "a.parquet")
    assert pl.read_parquet(release).columns == ["grade", "note"]


@pytest.mark.parametrize("make", [pl.DataFrame, pl.LazyFrame, pd.DataFrame])
def test_frames(make, tmp_path):
    source = read(make(COLUMNS), InputOptions())
    assert source.dataset.baskets() == ITEMS
    source.write_release(tmp_path / "r.csv", Sanitized(np.array([1]), source.dataset.take(np.array([1]))))
    assert (tmp_path / "r.csv").read_text().splitlines() == ["grade,note", ",007"]


def test_types_read_as_their_text():
    columns = {"a": [float("nan"), 1.5], "b": [datetime.date(2024, 5, 1), None], "^c.*$": [7, 8]}
    for frame in (pl.DataFrame(columns), pd.DataFrame(columns)):
        assert read(frame, InputOptions()).dataset.baskets() == [
            ["^c.*$=7", "b=2024-05-01"],
            ["^c.*$=8", "a=1.5"],
        ]


def test_lists_of_baskets():
    source = read([["b", 1, None], set(), ("B ",), ["b"]], InputOptions())
    assert source.dataset.baskets() == [["1", "b"], [], ["b"], ["b"]]
    frame = pl.DataFrame({"items": source.released(Sanitized(np.arange(4), source.dataset))})
    assert read(frame, InputOptions()).dataset.baskets() == source.dataset.baskets()
    with pytest.raises(InputError, match="list of baskets"):
        read(["milk", "bread"], InputOptions())


def test_one_hot(load, tmp_path):
    expected = [["milk", "tea"], [], ["tea"]]
    frame = pd.DataFrame({"milk": [True, False, False], "tea": [True, False, True]})
    source = load("milk,tea\n1.0,Yes\n0,no\n,x\n", one_hot=True)
    back = source.write_release(tmp_path / "r.csv", Sanitized(np.arange(3), source.dataset))
    assert [each.dataset.baskets() for each in (read(frame, InputOptions()), source, back)] == [expected] * 3
    with pytest.raises(InputError, match="'milk' is not one-hot"):
        load("milk\n2\n", one_hot=True)


def site_file(folder, **settings):
    (folder / "site.toml").write_text(
        "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    )
    return folder / "site.toml"


def test_sqlite_is_read_and_never_written(tmp_path):
    database = tmp_path / "ward #1.db"
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("CREATE TABLE visits (grade REAL, note TEXT)")
        connection.executemany("INSERT INTO visits VALUES (?, ?)", zip(*COLUMNS.values(), strict=True))
    before = database.read_bytes()
    check_round_trip(
        site_file(tmp_path, sqlite=database.name, query="SELECT * FROM visits;"), tmp_path, "site.csv"
    )
    for query in (
        "DELETE FROM visits RETURNING *",
        f"VACUUM INTO '{tmp_path}/copy'",
        "SELECT 1; SELECT 2",
        "--",
    ):
        with pytest.raises(InputError, match="one SELECT"):
            read(site_file(tmp_path, sqlite=database.name, query=query), InputOptions())
    assert database.read_bytes() == before
    assert not (tmp_path / "copy").exists()


@pytest.fixture(scope="module")
def postgresql():
    """The address of a new server on loopback."""
    pytest.importorskip("psycopg", reason="the PostgreSQL tests need psycopg")
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not found:
        pytest.skip("PostgreSQL is not installed")
    programs = Path(found).resolve().parent
    user = "postgres" if os.geteuid() == 0 else None  # the server will not run as root
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/db", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        run("initdb", "--auth=trust", "--username=analyst", "--no-sync", "--encoding=UTF8", "--no-locale")
        run("pg_ctl", "-l", "log", "-o", f"-F -h 127.0.0.1 -p {port} -k ''", "start")
        try:
            yield f"host=127.0.0.1 port={port} user=analyst dbname=postgres"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


def test_postgresql_is_read_and_never_written(postgresql, tmp_path):
    import psycopg

    with psycopg.connect(postgresql, autocommit=True) as connection:
        connection.execute("CREATE TABLE visits (grade numeric(4, 2), note text)")
        connection.execute("CREATE FUNCTION wipe() RETURNS void AS 'DELETE FROM visits' LANGUAGE sql")
        connection.cursor().executemany(
            "INSERT INTO visits VALUES (%s, %s)", zip(*COLUMNS.values(), strict=True)
        )
    for query in ("DELETE FROM visits", "SELECT wipe()", "SELECT 1; COMMIT; DELETE FROM visits; COMMIT"):
        with pytest.raises(InputError, match="one SELECT"):
            read(site_file(tmp_path, postgresql=postgresql, query=query), InputOptions())
    query = "SELECT * FROM visits WHERE note LIKE '%';"
    check_round_trip(site_file(tmp_path, postgresql=postgresql, query=query), tmp_path, "site.csv")


def test_a_mistyped_address_does_not_show_its_password(tmp_path):
    pytest.importorskip("psycopg")
    with pytest.raises(InputError, match="must be like") as raised:
        read(
            site_file(tmp_path, postgresql="host=127.0.0.1 password=open sesame", query="SELECT 1"),
            InputOptions(),
        )
    assert "sesame" not in str(raised.value)


def test_omop(save):
    save(
        "person_id,gender_concept_id,race_concept_id,ethnicity_concept_id,year_of_birth\n1,8507,0,0,1950\n2,0,0,0,1960\n",
        "cdm/PERSON.csv",
    )
    save('CONCEPT_ID\tCONCEPT_NAME\n10\tAsthma\n11\tNeedle, 1" long\n', "cdm/CONCEPT.csv")
    folder = save(
        "person_id,condition_concept_id\n1,10.0\n1,0\n1,99\n", "cdm/condition_occurrence.csv"
    ).parent
    source = read(
        folder, InputOptions(id_column="person_id", item_columns=("condition",), columns=("gender",))
    )
    assert source.dataset.baskets() == [["condition=99", "condition=Asthma", "gender=MALE"], []]
    assert (source.format, source.release_name) == (Format.LONG, "cdm.csv")
    with pytest.raises(InputError, match="--id-column person_id, and --item-column with any of: condition"):
        read(folder, InputOptions())


def test_fhir(save):
    def coded(code, display):
        return {"coding": [{"system": "s", "code": code, "display": display}]}

    def export(kind, *resources):
        lines = (json.dumps({"resourceType": kind, **resource}) + "\n" for resource in resources)
        return save("".join(lines), f"bulk/{len(kind)}-{kind[0]}.ndjson").parent

    ann = {"subject": {"reference": "Patient/ann"}}
    export("Patient", {"id": "ann"}, {"id": "bob"}, {"id": "cy"})
    export(
        "Condition",
        {**ann, "code": coded("1", "Asthma")},
        {"subject": {"reference": "urn:uuid:bob"}, "code": coded("1", "Asthma (disorder)")},
        {**ann, "code": coded("2", "HIV"), "verificationStatus": coded("refuted", "")},
    )
    export("Medication", {"id": "m", "code": coded("3", "Aspirin")})
    folder = export(
        "MedicationRequest",
        {**ann, "medicationReference": {"reference": "Medication/m"}},
        {**ann, "medicationCodeableConcept": coded("4", "Insulin"), "status": "entered-in-error"},
    )
    options = InputOptions(id_column="patient", item_columns=("condition", "medication"))
    expected = [["condition=Asthma", "medication=Aspirin"], ["condition=Asthma"], []]
    assert read(folder, options).dataset.baskets() == expected
    save("{\n", "bulk/cut.ndjson")
    with pytest.raises(InputError, match="Line 1: A FHIR bulk file"):
        read(folder, options)


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_an_instant_has_one_name_in_any_unit(unit):
    times = [datetime.datetime(2026, 3, 1, 8, 30), datetime.datetime(2026, 3, 1, 8, 30, 0, 250_000)]
    frame = pl.DataFrame({"at": pl.Series(times, dtype=pl.Datetime(unit))})
    frame = frame.with_columns(zoned=pl.col("at").dt.replace_time_zone("UTC"))
    assert from_polars(frame).lines.collect().rows() == [
        ("2026-03-01 08:30:00", "2026-03-01 08:30:00+00:00"),
        ("2026-03-01 08:30:00.250", "2026-03-01 08:30:00.250+00:00"),
    ]
