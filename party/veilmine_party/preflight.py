"""`party check`: tests everything that a study will need, and names each fix."""

import asyncio
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from veilmine.data.exports.folder import is_export
from veilmine.data.options import InputOptions
from veilmine.data.outline import empty_table
from veilmine.data.parquet import header_of, list_partitions
from veilmine.data.read import find_partitioned, open_any
from veilmine.data.table import Table
from veilmine.data.text import naming
from veilmine.errors import InputError, VeilmineError
from veilmine.files import read_text
from veilmine.hiding.sensitive_file import read_sensitive
from veilmine.study.terms import Terms
from veilmine_party.config import ALL_COLUMNS, Cluster, Data
from veilmine_party.connection import check_connection
from veilmine_party.holding import Holding
from veilmine_party.home import CONFIG_FILE, Home
from veilmine_party.ledger import check_ledger
from veilmine_party.policy import check_study
from veilmine_party.scale.hiring import connect, hire


def run_checks(home: Home, study: Path | None) -> Iterator[tuple[str, str | VeilmineError]]:
    """Yields each check's name, with what it found or with its failure."""
    config = home.config()
    checks: list[tuple[str, Callable[[], str]]] = [
        ("Key", partial(_key, home)),
        ("Roster", partial(_roster, home)),
    ]
    checks += [(f"Data set {name}", partial(_data, home, data)) for name, data in config.datasets.items()]
    if not config.datasets:
        yield (
            "Data sets",
            InputError(f"None is offered. List one under [datasets] in {home.path / CONFIG_FILE}."),
        )
    if config.cluster:
        checks.append(("Cluster", partial(_cluster, home, config.cluster)))
    if study:
        checks.append(("Study", partial(_study, home, study)))
    checks += [("Audit log", partial(_audit, home)), ("Connection", partial(_connection, home))]
    for name, check in checks:
        try:
            yield name, check()
        except VeilmineError as error:
            yield name, error
        except OSError as error:
            yield name, InputError(f"{error.filename}: {error.strerror}.")


def _key(home: Home) -> str:
    identity = home.identity(home.roster())
    _check_private(identity.path, "`init --renew`")
    return f"{identity.card.name}, valid until {identity.card.expires:%Y-%m-%d}"


def _check_private(key: Path, remedy: str) -> None:
    if key.stat().st_mode & 0o077:
        raise InputError(f"Others can read {key}. Run chmod 600 on it, and consider {remedy}.")


def _roster(home: Home) -> str:
    roster = home.roster()
    if any(card.expires < datetime.now(UTC) for card in roster.members):
        raise InputError(" ".join(roster.expiry_warnings()))
    return " ".join(
        [f"{len(roster.sites)} sites, fingerprint {roster.fingerprint}.", *roster.expiry_warnings()]
    )


def _data(home: Home, data: Data) -> str:
    path, mapping = data.places(home.path)
    path.stat()
    if not data.columns:
        raise InputError(f'It offers no column. List them under `columns`, or write ["{ALL_COLUMNS}"].')
    private = read_sensitive(home.path / data.private_rules) if data.private_rules else ()
    if ALL_COLUMNS in data.columns:
        return f"offers every column; private rules: {len(private)}"
    options = InputOptions(columns=data.offered, names=data.names, encoding=data.encoding)
    with naming(path):
        if found := find_partitioned(path, mapping):
            table: Table | None = empty_table(header_of(list_partitions(found[0])), found[1], options)
        else:
            # How an export's tables are joined depends on the study.
            table = None if is_export(path) else open_any(path, options, mapping)[0]
        if table:
            for column in data.offered:
                table.require(column)
    return f"offers {', '.join(data.columns)}; private rules: {len(private)}"


def _study(home: Home, path: Path) -> str:
    terms, config = Terms.of(read_text(path), home.roster(), str(path)), home.config()
    check_study(config, terms)

    async def read() -> Holding:
        async with hire(config, home.path) as workers:
            return await Holding.read(config, terms, home.path, workers)

    held = asyncio.run(read())
    if not home.desk(terms.digest).get("ledger"):
        check_ledger(held.entry, home.desks(), config.policy.min_count)
    how = ", partition by partition" if held.partitions else ""
    found = f"{terms.digest} is within policy, and reads {held.source.dataset.rows:,} rows{how}."
    return " ".join([found, *held.notes, *held.source.notes])


def _cluster(home: Home, cluster: Cluster) -> str:
    found = [find_partitioned(*data.places(home.path)) for data in home.config().datasets.values()]
    partitions = [partition for folder, _ in filter(None, found) for partition in list_partitions(folder)]

    async def look() -> dict[str, int]:
        async with connect(cluster, home.path) as executor:
            await executor.check_files(partitions)
            return executor.threads

    threads = asyncio.run(look())
    _check_private(home.path / cluster.key, "a new key")
    return (
        f"{cluster.scheduler} answers under TLS; workers with this version: {len(threads)}, with "
        f"{sum(threads.values())} thread(s); Parquet files that each of them sees: {len(partitions):,}"
    )


def _audit(home: Home) -> str:
    return f"{len(home.audit.verified())} entries, unbroken"


def _connection(home: Home) -> str:
    config, roster = home.config(), home.roster()
    asyncio.run(check_connection(config, roster, home.identity(roster)))
    return f"{config.coordinator} answers, with the same roster"
