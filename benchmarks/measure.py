"""What every benchmark shares: where things are, how a command is measured, and how figures are printed."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("VEILMINE_DATA", ROOT.parent / "shared" / "data"))
VEILMINE = Path(sys.executable).with_name("veilmine")
# The peers need older libraries than the product does, so `make peers` gives them their own environment.
PEER_PYTHON = ROOT / ".venv-peers" / "bin" / "python"


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    """Seconds, over the command and every process that it waited for."""
    peak_mb: float
    """Of the largest single process."""
    output: str


_LAUNCHER = """
import os, signal, sys, time
start = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ)
signal.signal(signal.SIGTERM, lambda number, _: os.kill(child, number))
_, status, usage = os.wait4(child, 0)
figures = time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
print("\\n", os.waitstatus_to_exitcode(status), *figures, end="")
"""
# A child inherits its parent's peak memory, so the command is started by a fresh, small process.
LAUNCH = (sys.executable, "-S", "-c", _LAUNCHER)


def measure(*command: object, exits: int = 0) -> Cost:
    launch = [*LAUNCH, *map(str, command)]
    done = subprocess.run(launch, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=True)
    return cost_in(done.stdout, command, exits)


def cost_in(printed: str, command: object, exits: int = 0) -> Cost:
    """From all that a command printed under `LAUNCH`."""
    output, _, last = printed.rpartition("\n")
    code, wall, cpu, peak_mb = map(float, last.split())
    if code != exits:
        raise RuntimeError(f"{command} gave exit {code:g}:\n{output}")
    return Cost(wall, cpu, peak_mb, output)


def heading(*columns: str) -> None:
    """Starts a Markdown table, ready for the docs."""
    print()
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(show, cells)) + " |", flush=True)


def show(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}"
    return f"{cell:,}" if isinstance(cell, int) else str(cell)
