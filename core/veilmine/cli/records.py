"""`veilmine anonymize`, `veilmine perturb` and `veilmine reconstruct`."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from veilmine.cli import terminal
from veilmine.cli.anonymity_flags import AnonymityFlagsOrK
from veilmine.cli.groups import comma_list, with_groups
from veilmine.cli.input_flags import InputFlags
from veilmine.cli.mining_flags import ConsequentFlag, MaxLengthFlag, OutFlag
from veilmine.errors import InputError
from veilmine.mining.options import MiningOptions, parse_share
from veilmine.records.options import Method, PerturbOptions

if TYPE_CHECKING:
    from veilmine.jobs.account import Account

commands = typer.Typer()

_Data = Annotated[Path, typer.Argument(metavar="DATA", help="A table, or a file of baskets.")]
_Seed = Annotated[int | None, typer.Option(metavar="N", help="Repeat a run. Without it, choices are secret.")]
_setting = partial(typer.Option, rich_help_panel="Settings of the methods")
_mining = partial(typer.Option, rich_help_panel="Mining")


@commands.command()
@with_groups
def anonymize(
    data: _Data,
    anonymity: AnonymityFlagsOrK,
    reading: InputFlags,
    out: OutFlag,
    sensitive_item: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="For baskets: tie these items to no row more than 1 in K."),
    ] = None,
    seed: _Seed = None,
) -> None:
    """Write a release in which each patient hides among at least K."""
    from veilmine.data.read import read

    if isinstance(anonymity, int) != bool(sensitive_item):
        raise InputError("Give either --quasi-identifiers, for a table, or --sensitive-item, for baskets.")
    with terminal.progress() as report:
        report(f"Anonymising {data.name}", 0, None)
        if isinstance(anonymity, int):
            from veilmine.jobs.anonymize_baskets import anonymize_baskets

            account = anonymize_baskets(
                data.name, read(data, reading), sensitive_item or (), anonymity, out, seed
            )
        else:
            from veilmine.jobs.anonymize import anonymize_source

            account = anonymize_source(data.name, read(data, anonymity.reading(reading)), anonymity, out)
    _show(account, out)


@commands.command()
@with_groups
def perturb(
    data: _Data,
    method: Annotated[
        Method, typer.Option(metavar="NAME", help=f"One of: {', '.join(Method)}.", show_choices=False)
    ],
    reading: InputFlags,
    out: OutFlag,
    keep: Annotated[
        str | None, _setting(metavar="P", help="mask (0.9), randomized-response (0.7): chance of the truth.")
    ] = None,
    add: Annotated[
        str | None, _setting(metavar="P", help="cut-paste, noisy-items (0.1): chance of adding each item.")
    ] = None,
    cutoff: Annotated[int | None, _setting(metavar="N", help="cut-paste (7): most true items kept.")] = None,
    noise: Annotated[
        str | None,
        _setting(metavar="X,...", help="additive (1), multilevel (0.5,1,2): in standard deviations."),
    ] = None,
    uniform: Annotated[bool, _setting("--uniform", help="additive: uniform noise, not Gaussian.")] = False,
    rank: Annotated[int | None, _setting(metavar="N", help="svd, ssvd, mds (2): dimensions kept.")] = None,
    drop: Annotated[str | None, _setting(metavar="SHARE", help="ssvd (0.2): entries set to zero.")] = None,
    k: Annotated[
        int | None, _setting("--k", metavar="K", help="condensation (20), robfrugal (10): size of a group.")
    ] = None,
    window: Annotated[str | None, _setting(metavar="SHARE", help="swap (0.1): ranks to swap within.")] = None,
    unchanged: Annotated[
        str | None, _setting(metavar="A,B,...", help="Columns to release as they are, such as the outcome.")
    ] = None,
    seed: _Seed = None,
) -> None:
    """Randomise baskets, perturb measurements, or encode data for an outside miner."""
    from veilmine.data.read import read
    from veilmine.jobs.perturb import perturb_source

    shares = {"keep": keep, "add": add, "drop": drop, "window": window}
    options = PerturbOptions.of(
        method,
        seed,
        cutoff=cutoff,
        noise=tuple(float(parse_share(level, "--noise")) for level in comma_list(noise)) or None,
        uniform=uniform or None,
        rank=rank,
        k=k,
        unchanged=comma_list(unchanged) or None,
        **{name: float(parse_share(text, f"--{name}")) for name, text in shares.items() if text is not None},
    )
    with terminal.progress() as report:
        report(f"Perturbing {data.name}", 0, None)
        account = perturb_source(data.name, read(data, options.reading(reading)), options, out)
    _show(account, out)


@commands.command()
@with_groups
def reconstruct(
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="A perturbed file, or an outside miner's itemsets.")
    ],
    key: Annotated[
        Path, typer.Option(metavar="FILE", help="The parameters.json or key.json from `perturb`.")
    ],
    out: OutFlag,
    min_support: Annotated[str | None, _mining(metavar="S", help="Least share of the true rows.")] = None,
    min_confidence: Annotated[str | None, _mining(metavar="C", help="Least confidence.")] = None,
    max_length: MaxLengthFlag = None,
    max_consequent: Annotated[int, _mining(metavar="K", help="Most items in a consequent.")] = 1,
    consequent: ConsequentFlag = None,
) -> None:
    """Mine randomised baskets, rebuild a noisy distribution, or decode an outside miner's results."""
    from veilmine.jobs import reconstruct as job
    from veilmine.jobs.account import Account

    mining = None
    if min_support is not None and min_confidence is not None:
        thresholds = (
            parse_share(min_support, "--min-support"),
            parse_share(min_confidence, "--min-confidence"),
        )
        mining = MiningOptions(*thresholds, max_length, max_consequent, tuple(consequent or ()))
    with terminal.progress() as report:
        report(f"Reconstructing from {data.name}", 0, None)
        result = job.reconstruct(data, key, mining, out)
    if isinstance(result, Account):
        _show(result, out)
    else:
        terminal.show_findings(result, out)


def _show(account: "Account", out: Path) -> None:
    typer.secho(terminal.plain(account.headline), bold=True)
    for table in account.tables if sys.stdout.isatty() else ():
        terminal.show_table(table)
    terminal.show_notes(account.notes)
    typer.echo(f"Report: {terminal.plain(str(out / 'report.html'))}")
