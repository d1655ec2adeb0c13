"""Times every command and every call of the API: on a small input, a large one, and ten times that.

python benchmarks/everything.py [--seed N] [--small] [NAME ...]
"""

import argparse
import inspect
import shutil
import tempfile
from functools import cache
from pathlib import Path

import everything_calls
import everything_commands
import everything_members
import typer
from everything_inputs import Patients
from everything_lines import Bench, compiled_loops
from measure import heading, row, show

import veilmine
from veilmine.cli.main import build_app
from veilmine.records.options import Method

LINES = [*everything_commands.LINES, *everything_members.LINES, *everything_calls.LINES]
MOST_GROWTH = 12


def commands_in(group, words=()):
    if not hasattr(group, "commands"):
        return [" ".join(words)]
    return [found for name, child in group.commands.items() for found in commands_in(child, (*words, name))]


def untimed(lines):
    """What the product offers, and these lines leave out."""
    calls = [f"veilmine.{name}" for name in veilmine.__all__ if inspect.isfunction(getattr(veilmine, name))]
    methods = [f"perturb --method {method}" for method in Method]
    timed = {name for line in lines for name in (line.command, line.command.split(" --")[0])}
    return sorted({*commands_in(typer.main.get_command(build_app())), *methods, *calls} - timed)


def timed(bench):
    """A run that had to compile is made again. One line times that cost, and no other should."""
    known = compiled_loops()
    bench.folder.mkdir()
    figures = bench.line.run(bench)
    shutil.rmtree(bench.folder)
    return figures if compiled_loops() == known else timed(bench)


def report(line, runs):
    """Prints the line. Says whether it grows by no more than the bound."""
    costs = [run.cost for run in runs]
    cells = [f"{cost.wall:.2f} / {cost.cpu:.2f} / {cost.peak_mb:,.0f}" for cost in costs]
    growth = [costs[2].cpu / costs[1].cpu, costs[2].peak_mb / costs[1].peak_mb] if len(runs) == 3 else []
    row(
        line.name,
        " / ".join(map(show, line.sizes[:2])) if len(line.sizes) == 3 else "",
        *[*cells, *(f"{ratio:.1f}" for ratio in growth), "", "", "", ""][:5],
        " / ".join(show(-(-run.bytes // 1000)) for run in runs),
        " / ".join(show(run.rounds) for run in runs if run.rounds is not None),
    )
    return max(growth, default=0) <= MOST_GROWTH


def main(work, lines, seed, sizes):
    patients = cache(lambda rows: Patients(work / str(rows), rows, seed))
    print(f"\nSeed {seed}. Each size gives wall seconds / CPU seconds / MB of the largest process.")
    heading(
        *("Work", "Rows or candidates", "Small", "Large", "Ten times large"),
        *("Times the CPU", "Times the memory", "kB written or relayed", "Rounds"),
    )
    steep = []
    for line in lines:
        runs = [timed(Bench(line, patients(size), seed, work / "bench")) for size in line.sizes[:sizes]]
        if not report(line, runs):
            steep.append(line.name)
    if sizes == 3:
        print(f"\nOver {MOST_GROWTH} times the CPU or the memory: {'; '.join(steep) or 'none'}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help="run the lines that start with one of these: 'hide, wide'")
    parser.add_argument("--seed", type=int, default=0, help="draws other patients, with other rules")
    parser.add_argument("--small", action="store_true", help="run the small size alone")
    asked = parser.parse_args()
    if missing := untimed(LINES):
        raise SystemExit(f"No line times {', '.join(missing)}.")
    chosen = [line for line in LINES if line.name.replace("`", "").startswith((*asked.names,) or "")]
    if not chosen:
        parser.error(f"no line starts with {' or '.join(asked.names)}")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), chosen, asked.seed, 1 if asked.small else 3)
