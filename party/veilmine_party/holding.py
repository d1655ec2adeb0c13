"""The study's view of this site's data: gathered at the node, or left in its partitions."""

import asyncio
import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from veilmine.arrays import Words
from veilmine.data.dataset import item_key
from veilmine.data.options import Format, InputOptions
from veilmine.data.plan import resolve, schema_of
from veilmine.data.read import find_partitioned, holds_baskets, open_any, read
from veilmine.data.selection import Selection
from veilmine.data.source import Source
from veilmine.data.text import naming
from veilmine.errors import InputError
from veilmine.protocols.workers import Workers
from veilmine.study.terms import Terms
from veilmine_party.config import ALL_COLUMNS, Data, SiteConfig
from veilmine_party.ledger import Entry, row_hashes
from veilmine_party.policy import check_offered, check_reading, private_rules_for
from veilmine_party.scale.partitions import NotApartError, Partitions


@dataclass(frozen=True)
class Holding:
    source: Source
    partitions: Partitions | None
    """If so, `source` has no rows, only their totals."""
    private_rules: tuple[str, ...]
    digest: str
    entry: Entry
    """This and the digest are the same however the data is held, so a study can resume either way."""
    notes: tuple[str, ...] = ()

    @classmethod
    async def read(cls, config: SiteConfig, terms: Terms, home: Path, workers: Workers) -> "Holding":
        """Raises unless the policy allows this view."""
        data = config.datasets[terms.study.dataset]
        path, mapping = data.places(home)
        # A study that could name a file's columns could pass any column off as an allowed one.
        options = replace(resolve(replace(terms.study.input, encoding=data.encoding)), names=data.names)

        def allowed(source: Source, partitions: Partitions | None, hashes: Words) -> "Holding":
            check_reading(config, terms, source)
            with naming(path):
                identifiers = source.identifiers() if terms.vertical else ()
            rules, digest = private_rules_for(config, terms, source, home), hashlib.sha256(hashes.data)
            digest.update(repr((identifiers, rules)).encode())
            entry = Entry.of(terms.study.dataset, terms.study.sites, hashes)
            return cls(source, partitions, rules, digest.hexdigest(), entry)

        def gathered() -> "Holding":
            try:
                source = read(path, options, only_present=terms.vertical, mapping=mapping, names=data.names)
            except InputError:
                # Otherwise, whether a reading fails would tell what a column that is not on offer holds.
                if ALL_COLUMNS not in data.columns:
                    check_offered(data, _inputs(path, mapping, options, only_present=terms.vertical))
                raise
            return allowed(source, None, row_hashes(source.dataset))

        try:
            notes: tuple[str, ...] = ()
            found = await asyncio.to_thread(find_partitioned, path, mapping)
            try:
                if found and options.format is not Format.BASKETS:
                    _require_apart(terms, data, options)
                    partitions = await asyncio.to_thread(Partitions, *found, options, workers)
                    check_offered(data, partitions.inputs)
                    hashes = await partitions.read()
                    return await asyncio.to_thread(allowed, partitions.source, partitions, hashes)
            except NotApartError as reason:
                notes = (f"The node gathers all the rows of {path.name}, since {reason}.",)
            return replace(await asyncio.to_thread(gathered), notes=notes)
        except OSError as error:
            raise InputError(
                f"{error.filename or path}: {error.strerror}.", public="Its data file cannot be read."
            ) from None


def _inputs(path: Path, mapping: Path | None, options: InputOptions, *, only_present: bool) -> Sequence[str]:
    """The columns that a reading looks at, from the header alone."""
    with suppress(InputError):
        if not holds_baskets(path, options):
            table, _ = open_any(path, options, mapping)
            empty = replace(table, lines=table.lines.clear())
            return Selection(empty, options, only_present=only_present).inputs
    return ()


def _require_apart(terms: Terms, data: Data, options: InputOptions) -> None:
    schema = schema_of(options)
    mined = {*map(item_key, (*options.columns, *options.item_columns))} - {item_key(options.id_column or "")}
    for needs_rows, reason in [
        (terms.vertical, "the study is vertical"),
        (terms.hiding, "the study makes a release"),
        (data.private_rules, "the data set has private rules"),
        (not mined, "the study lists no columns, and only a whole column shows if it is an identifier"),
        (schema and schema.repeats == "first", "the study takes each patient's first line"),
    ]:
        if needs_rows:
            raise NotApartError(reason)
