"""What this site allows, whatever the coordinator sends and whatever the operator approves."""

from collections.abc import Sequence
from pathlib import Path

from veilmine.data.dataset import item_key
from veilmine.data.options import InputOptions
from veilmine.data.plan import resolve, schema_of
from veilmine.data.source import Source
from veilmine.errors import InputError, MemberError
from veilmine.hiding.goal import Pattern
from veilmine.hiding.sensitive_file import read_sensitive
from veilmine.study.terms import Terms
from veilmine_party.config import ALL_COLUMNS, Data, SiteConfig


def check_study(config: SiteConfig, terms: Terms) -> None:
    study, policy = terms.study, config.policy
    least_sites = policy.min_sites_vertical if terms.vertical else policy.min_sites
    _require(study.dataset in config.datasets, f"it offers no data set called {study.dataset}")
    _require(len(study.sites) >= least_sites, f"it needs at least {least_sites} sites")
    _require(study.min_count >= policy.min_count, f"it needs a min_count of at least {policy.min_count}")
    _require(study.key_bits >= policy.min_key_bits, f"it needs keys of at least {policy.min_key_bits} bits")
    seeded = study.hiding is not None and study.hiding.seed is not None
    _require(policy.allow_seed or not seeded, "a seed would make its secret choices public")
    if terms.hiding:
        k = study.anonymity.k if study.anonymity else 1
        _require(k >= policy.min_k, f"a release needs a k of at least {policy.min_k}")
    data, reading = config.datasets[study.dataset], resolve(study.input)
    listed = bool(reading.columns or reading.item_columns)
    _require(
        listed or (ALL_COLUMNS in data.columns and not data.identifier), "the study must list its columns"
    )
    if data.identifier:
        mined = item_key(data.identifier) in map(item_key, _columns_with_values_used(reading))
        _require(not mined, "its identifier may only link rows")


def _columns_with_values_used(reading: InputOptions) -> list[str]:
    """An id column that is also listed is not mined."""
    used = [name for name in reading.columns if item_key(name) != item_key(reading.id_column or "")]
    if schema := schema_of(reading):
        used += [*schema.cohort, schema.order_by or "", *(c.source or "" for c in schema.columns.values())]
    return [*used, *reading.item_columns]


def check_offered(data: Data, inputs: Sequence[str]) -> None:
    if ALL_COLUMNS not in data.columns:
        allowed = set(map(item_key, data.offered))
        for column in inputs:
            _require(item_key(column) in allowed, f"it does not offer the column {column!r}")


def check_reading(config: SiteConfig, terms: Terms, source: Source) -> None:
    """Whether the policy allows the study's view of this site's data."""
    data = config.datasets[terms.study.dataset]
    check_offered(data, source.inputs)
    if config.policy.min_k > 1 and terms.study.anonymity:
        _check_quasi_identifiers(data, terms.study.anonymity.quasi_identifiers, source, terms.study.input)
    least_rows = config.policy.min_rows
    _require(source.dataset.rows >= least_rows, "it has too few rows for this study")


def _check_quasi_identifiers(data: Data, named: Sequence[str], source: Source, reading: InputOptions) -> None:
    """The study must name each column that is, or is made from, one of the site's."""
    schema, own = schema_of(reading), set(map(item_key, data.quasi_identifiers))
    offered = set(map(item_key, data.columns))
    _require(ALL_COLUMNS in offered or own <= offered, "its quasi_identifiers are not among its columns")
    for column in source.columns:
        steps = schema.column(column) if schema else None
        if not own or own & {item_key(column), item_key(steps.source or "" if steps else "")}:
            _require(item_key(column) in map(item_key, named), f"{column!r} must be a quasi-identifier")


def private_rules_for(config: SiteConfig, terms: Terms, source: Source, home: Path) -> tuple[str, ...]:
    """Leaves out the rules about an offered column that this study does not read: it cannot show them."""
    data = config.datasets[terms.study.dataset]
    if not data.private_rules:
        return ()
    unread = {*map(item_key, data.columns)} - {*map(item_key, (*source.inputs, *source.columns))}
    prefixes, rules = tuple(f"{column}=" for column in unread), []
    for rule in read_sensitive(home / data.private_rules):
        items = Pattern.parse(rule).terms
        if not any(item_key(item.text).startswith(prefixes) for item in items):
            rules.append(rule)
            if missing := [item for item in items if not item.matches(source.dataset.names).any()]:
                raise InputError(
                    f"{home / data.private_rules}: as this study reads the data, no item matches "
                    f"{missing[0].text!r}, so the rule would hide nothing. Spell it as the study does."
                )
    return tuple(rules)


def _require(condition: bool, reason: str) -> None:
    if not condition:
        raise MemberError.for_all(f"The site's policy refuses the study: {reason}.")
