"""A site file at work: it opens the site's own data, and puts it in the schema's names and codes."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from veilmine.data.dataset import WHOLE, item_key, whole
from veilmine.data.options import InputOptions
from veilmine.data.schema import Site
from veilmine.data.sql import query_postgresql, query_sqlite
from veilmine.data.table import Table


def local_options(site: Site, options: InputOptions) -> InputOptions:
    """The options in the site's own names, by which its header is found."""
    local = {item_key(name): own for name, own in site.columns.items()}
    columns = tuple(local.get(item_key(name), name) for name in options.listed)
    # The schema's `names` describe other sites' files if this site has names of its own.
    names = site.names or (() if site.columns else options.names)
    return InputOptions(columns=columns, names=names, encoding=site.encoding or options.encoding)


def run_query(site: Site, folder: Path) -> Table:
    if site.sqlite:
        return query_sqlite(folder / site.sqlite, site.query or "")
    return query_postgresql(site.postgresql or "", site.query or "")


def translate(table: Table, site: Site, options: InputOptions) -> Table:
    renamed = {table.require(own): name for name, own in site.columns.items()}
    taken = set(map(item_key, renamed.values()))
    # A column of the site's that happens to bear one of the new names is not the one that the study means.
    header = [renamed.get(at, "" if item_key(own) in taken else own) for at, own in enumerate(table.header)]
    table = replace(table, header=tuple(header))
    codes = {table.require(name): own for name, own in site.codes.items()}
    missing = dict.fromkeys(site.missing, "")
    changes = [
        _recoded(str(at), mapping, options)
        for at in range(len(header))
        if (mapping := missing | codes.get(at, {}))
    ]
    return replace(table, lines=table.lines.with_columns(changes))


def _recoded(name: str, codes: dict[str, str], options: InputOptions) -> pl.Expr:
    key = pl.col(name).fill_null("").str.strip_chars().str.normalize("NFC").str.to_lowercase()
    key = key.str.replace_all("\xa0", " ")
    exact = {item_key(old): new for old, new in codes.items()}
    numbers = {whole(old): new for old, new in exact.items()}
    # `4.0` is the code 4 only in a column of whole numbers.
    is_whole = (
        key.str.contains(f"^{WHOLE}$") | key.is_in(["", *exact, *map(item_key, options.missing)])
    ).all()
    as_number = key.str.replace(f"^{WHOLE}$", "${1}").replace_strict(
        numbers, default=None, return_dtype=pl.String
    )
    as_written = key.replace_strict(exact, default=None, return_dtype=pl.String)
    return pl.coalesce(as_written, pl.when(is_whole).then(as_number), pl.col(name)).alias(name)
