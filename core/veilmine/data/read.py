"""The one way in: data and the INPUT flags give a Source."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from veilmine.data import excel, text, tokens
from veilmine.data.baskets import Baskets, from_lists, read_baskets
from veilmine.data.exports.folder import is_export, open_export
from veilmine.data.formats import open_table, release_name
from veilmine.data.frames import from_pandas, from_polars
from veilmine.data.options import Format, InputOptions
from veilmine.data.parquet import is_partitioned, open_folder
from veilmine.data.plan import resolve, schema_of
from veilmine.data.selection import Selection
from veilmine.data.source import Source
from veilmine.data.table import Table
from veilmine.data.tables import TableSource
from veilmine.data.text import naming, refusal

if TYPE_CHECKING:
    from veilmine.data.schema import Site

Data = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | Iterable[Any]
"""A path, a Polars or pandas frame, or baskets as lists of items."""

_IN_MEMORY = "data.csv"


def read(
    data: Data,
    options: InputOptions,
    *,
    only_present: bool = False,
    mapping: Path | None = None,
    names: tuple[str, ...] | None = None,
) -> Source:
    """`mapping` is a site file; so is `data`, if its name ends in `.toml`.

    With `only_present`, as in a vertical study, the listed columns that this data lacks are passed over.
    `names`, even if empty, overrides the flags and the schema, so that no study can rename a site's columns.
    """
    options = resolve(options)
    if names is not None:
        options = replace(options, names=names)
    if not isinstance(data, str | os.PathLike):
        return _read_memory(data, options, only_present)
    with naming(path := Path(data)):
        if holds_baskets(path, options):
            if mapping or _is_site_file(path):
                raise refusal("A site file maps the columns of a table, and baskets have none.")
            return _read_baskets(path, options)
        return _as_source(*open_any(path, options, mapping), options, only_present)


def holds_baskets(path: Path, options: InputOptions) -> bool:
    baskets = options.format is Format.BASKETS or (
        options.format is None and text.plain_name(path.name).endswith(".dat") and not options.names
    )
    if baskets:
        _check_no_columns(options)
    return baskets


def open_any(path: Path, options: InputOptions, mapping: Path | None = None) -> tuple[Table, str]:
    """The table in a file, a folder or a database, and the name of its release."""
    if not mapping and not _is_site_file(path):
        return _open_path(path, options)
    # Late, since a site file needs Pydantic.
    from veilmine.data.schema import load_site
    from veilmine.data.site import local_options, run_query, translate

    site = load_site(mapping or path)
    if not _is_site_file(path):
        table, name = _open_path(path, local_options(site, options), site.sheet)
    elif (place := load_site(path)).query:
        table, name = run_query(place, path.parent), f"{path.stem}.csv"
    elif place.file:
        table, name = _open_path(path.parent / place.file, local_options(site, options), site.sheet)
    else:
        raise refusal("A site file in place of the data needs `file`, `sqlite` or `postgresql`.")
    return translate(table, site, options), name


def find_partitioned(path: Path, mapping: Path | None) -> "tuple[Path, Site | None] | None":
    """The folder of Parquet files that `open_any` would open, if it is one, and its site file."""
    from veilmine.data.schema import load_site

    site = load_site(mapping or path) if mapping or _is_site_file(path) else None
    if _is_site_file(path) and (file := load_site(path).file):
        path = path.parent / file
    return (path, site) if is_partitioned(path) else None


def _is_site_file(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def _open_path(path: Path, options: InputOptions, sheet: str | None = None) -> tuple[Table, str]:
    if is_partitioned(path):
        return open_folder(path), f"{path.resolve().name.removesuffix('.parquet')}.parquet"
    if not is_export(path):
        return open_table(path, options, sheet=sheet), release_name(path.name)
    wanted = list(options.listed)
    if schema := schema_of(options):
        wanted += [*schema.cohort, *(column.source for column in schema.columns.values() if column.source)]
    return open_export(path, options).table(wanted), f"{path.resolve().name}.csv"


def _as_source(table: Table, name: str, options: InputOptions, only_present: bool) -> TableSource:
    selection = Selection(table, options, only_present=only_present)
    return TableSource(name, selection, left_out=selection.left_out)


def _read_baskets(path: Path, options: InputOptions) -> Baskets:
    data = text.load(path)
    if data.startswith(excel.SIGNATURES):
        cells, notes = excel.read_sheet(data, None)
        return replace(from_lists(map(list, cells.rows()), f"{path.stem}.csv", options, ","), notes=notes)
    return read_baskets(text.to_utf8(data, options.encoding), path.name, options)


def _read_memory(data: Any, options: InputOptions, only_present: bool) -> Source:
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        data = data.lazy().collect()
        if data.width == 1 and data.dtypes[0] == pl.List:
            return _read_memory(data.to_series(), options, only_present)
        table = from_polars(data)
    elif hasattr(data, "iloc") and hasattr(data, "columns"):
        table = from_pandas(data)
    else:
        _check_no_columns(options)
        baskets = data if tokens.is_plain_column(data) else map(_basket, _each(data))
        return from_lists(baskets, _IN_MEMORY, options, ",", keep_empty=True)
    # A frame of nothing but booleans is how mlxtend holds baskets.
    if not options.schema and all("bool" in str(kind).lower() for kind in data.dtypes):
        options = replace(options, one_hot=True)
    return _as_source(table, _IN_MEMORY, options, only_present)


def _each(things: Any) -> Iterable[Any]:
    if isinstance(things, str | bytes | dict) or not isinstance(things, Iterable):
        raise refusal("Give a path, a frame, or a list of baskets, each of them a list of items.")
    return things


def _basket(items: Any) -> list[str]:
    # Only NaN differs from itself.
    names = [str(item) for item in _each(items) if item is not None and item == item]
    return sorted(names) if isinstance(items, set | frozenset) else names


def _check_no_columns(options: InputOptions) -> None:
    schema = schema_of(options)
    if options.listed or options.names or options.one_hot or (schema and schema.cohort):
        raise refusal(
            "Baskets have no columns. Leave out the flags that name columns, or use --format table."
        )
