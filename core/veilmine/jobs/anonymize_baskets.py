"""Groups baskets so that no sensitive item can be tied to a row, and writes the release and its report."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from veilmine.data.dataset import Dataset
from veilmine.data.source import Source
from veilmine.errors import InputError
from veilmine.files import write_private
from veilmine.jobs.account import Account
from veilmine.records import cahd
from veilmine.records.baskets import BasketFile, shuffled, stem
from veilmine.records.options import check_seed
from veilmine.report.findings import Cell, FactTable, Share
from veilmine.report.folder import staged_release
from veilmine.report.wording import counted

_GROUP = "group="


def anonymize_baskets(
    name: str, source: Source, patterns: Sequence[str], k: int, out: Path, seed: int | None = None
) -> Account:
    """CAHD. Each released basket starts with its group; a second file counts the groups' sensitive items."""
    check_seed(seed)
    data, file = source.dataset, BasketFile.like(source)
    if any(item.lower().startswith(_GROUP) for item in data.names):
        raise InputError(f"The release marks groups as {_GROUP}1, and so on. Rename the items that start so.")
    groups = cahd.group(data, cahd.sensitive_items(source, patterns), k)
    sizes, counts = np.bincount(groups.of_rows), groups.counts()
    order = shuffled(groups.of_rows, np.random.default_rng(seed))
    rows = groups.ordinary.take(order)
    marked = Dataset.from_pairs(
        [*(f"{_GROUP}{number + 1}" for number in range(len(sizes))), *data.names],
        data.rows,
        np.concatenate([np.arange(data.rows), rows.row_ids]),
        np.concatenate([groups.of_rows[order], rows.entries + len(sizes)]),
    )
    items = pl.Series(data.names).gather(counts.values)
    table = {"group": counts.groups + 1, "rows": sizes[counts.groups], "item": items, "count": counts.counts}
    chance, error = float((counts.counts / sizes[counts.groups]).max()), groups.link_error()
    lines: tuple[tuple[Cell, ...], ...] = (
        ("Rows with a sensitive item", int(np.count_nonzero(groups.sensitive.lengths)), None),
        ("Groups", None, len(sizes)),
        ("Best chance of linking a row to a sensitive item", Share(1), Share(chance)),
        ("Error in the counts of an ordinary item with a sensitive one", Share(0), Share(error)),
    )
    account = Account(
        f"Anonymisation of {name}",
        f"Released {counted(data.rows, 'row')} in {counted(len(sizes), 'group')}. No row can be linked to a "
        f"sensitive item with a chance above 1 in {k}.",
        (FactTable("Risk, before and after", ("Measure", "Before", "After"), lines),),
        (*source.notes, "Ordinary items are released as they are, so they can still pick out a row."),
        {"inputs": [name], "rows": data.rows, "groups": len(sizes), "chance": chance, "link_error": error},
    )
    with staged_release(out) as staged:
        file.write(staged / "data", marked)
        write_private(staged / "data" / f"{stem(source)}.groups.csv", pl.DataFrame(table).write_csv())
        account.write(out)
    return account
