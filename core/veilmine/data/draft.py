"""Drafts a schema from one file, for the user to read and change.

A schema goes to every site, so the draft quotes no cell but the usual marks for a missing value.
"""

import json
from dataclasses import replace
from pathlib import Path

import tomli_w

from veilmine.data.bins import NUMBER
from veilmine.data.cells import Cells
from veilmine.data.dataset import item_key
from veilmine.data.exports.folder import is_export, open_export
from veilmine.data.options import Format, InputOptions
from veilmine.data.parquet import is_partitioned
from veilmine.data.plan import resolve
from veilmine.data.read import holds_baskets, open_any
from veilmine.data.screening import Kind, screen
from veilmine.data.text import naming
from veilmine.errors import InputError

_USUAL_MARKS = {"?", "n/a", "na", "#n/a", "nan", "null", "\\n", "unknown", "-", "."}
_USUAL_ABSENCES = {"no", "none", "false", "0"}


def draft_schema(path: Path, options: InputOptions) -> str:
    if options.schema:
        raise InputError("This command drafts a new schema. Leave --schema out.")
    with naming(path):
        if holds_baskets(path, resolve(options)):
            return _settings(replace(options, format=Format.BASKETS))
        if is_export(path) and not is_partitioned(path) and not options.listed:
            export = open_export(path, options)
            events = tuple(part.columns[0] for part in export.events)
            options = replace(
                options, id_column=export.ids[0], item_columns=events, columns=export.patients.columns
            )
        table, _ = open_any(path, options)
        for name in options.listed:
            table.require(name)
        is_chosen = bool(options.columns or options.item_columns)
        names = [*options.item_columns, *options.columns] if is_chosen else filter(None, table.header)
        places = {
            name: table.require(name) for name in names if item_key(name) != item_key(options.id_column or "")
        }
        frame = table.load(list(places.values()))
    columns = [_column(name, Cells.of(frame[str(at)]), options, is_chosen) for name, at in places.items()]
    return "\n".join([_settings(options), *columns])


def _settings(options: InputOptions) -> str:
    settings = {
        "version": 1,
        "format": options.format and options.format.value,
        "names": options.names,
        "id_column": options.id_column,
        "item_columns": options.item_columns,
        "missing": options.missing,
        "ignore": options.ignore_values,
        "one_hot": options.one_hot,
    }
    lines = ["# A draft. Only the columns listed here are mined or released.\n"]
    return "".join(lines + [_line(key, value) for key, value in settings.items() if value])


def _column(name: str, cells: Cells, options: InputOptions, is_chosen: bool) -> str:
    heading = tomli_w.dumps({"columns": {name: {}}})
    declared = {"", *map(item_key, (*options.missing, *options.ignore_values))}
    suspicion = screen(name, cells, declared | _USUAL_MARKS)
    if suspicion and suspicion.kind is not Kind.MEASUREMENT and not is_chosen:
        return f"# Left out: it looks like {suspicion.kind}.\n# {heading}"
    keys = {item_key(text) for text in cells.spellings} - declared
    marks, lines = sorted(keys & _USUAL_MARKS), [heading]
    is_numeric = all(NUMBER.fullmatch(key) for key in keys - set(marks))
    if marks:
        # Among words, `NA` or `unknown` can be an answer, and only the user knows.
        lines.append(("" if is_numeric or marks == ["?"] else "# ") + _line("missing", marks))
    if suspicion and suspicion.kind is Kind.MEASUREMENT and is_numeric:
        is_spread = max(cells.counts) * 2 < len(cells.codes)
        prefix = "" if suspicion.is_clear or (is_spread and not is_chosen) else "# "
        lines.append(
            f"{prefix}quantiles = 4  # It looks like a measurement. For fixed edges: bins = [10, 20]\n"
        )
    elif not options.one_hot and cells.spellings:
        top = max(range(len(cells.spellings)), key=cells.counts.__getitem__)
        if (usual := item_key(cells.spellings[top])) in _USUAL_ABSENCES - declared and len(keys) > 1:
            lines.append(
                f"# {_line('ignore', [usual]).strip()}  # Absence is common, and crowds out other rules.\n"
            )
    return "".join(lines)


def _line(key: str, value: object) -> str:
    """One setting on one line. Text, lists and numbers are written in TOML as they are in JSON."""
    return f"{key} = {json.dumps(value, ensure_ascii=False)}\n"
