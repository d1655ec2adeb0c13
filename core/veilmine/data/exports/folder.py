"""Tells which kind of export a folder holds."""

from pathlib import Path

from veilmine.data import text
from veilmine.data.exports.fhir import fhir
from veilmine.data.exports.mimic import mimic
from veilmine.data.exports.omop import omop
from veilmine.data.exports.parts import Export, Tables
from veilmine.data.options import InputOptions
from veilmine.data.text import refusal


def is_export(path: Path) -> bool:
    return path.is_dir() or _is_fhir(path)


def open_export(path: Path, options: InputOptions) -> Export:
    if _is_fhir(path):
        return fhir([path])
    files = sorted(file for folder in (path, path / "hosp") if folder.is_dir() for file in folder.iterdir())
    if resources := [file for file in files if _is_fhir(file)]:
        return fhir(resources)
    tables = Tables(files, options.encoding)
    if "person" in tables.paths:
        return omop(tables)
    if "admissions" in tables.paths:
        return mimic(tables)
    raise refusal(
        "Give a file, or a folder of Parquet files, OMOP or MIMIC-IV tables, or FHIR .ndjson files."
    )


def _is_fhir(path: Path) -> bool:
    return text.plain_name(path.name).endswith(".ndjson")
