"""Runs every benchmark that needs no special rights, and prints one Markdown document.

python benchmarks/run.py [--full] [SCRIPT ...]
"""

import argparse
import os
import platform
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

SCRIPTS = {
    "everything": "Every command and call",
    "horizontal": "Horizontal studies",
    "vertical": "Vertical studies",
    "cluster": "A site's cluster",
    "hiding": "Hiding",
    "blind_hiding": "Blind hiding",
    "algorithms": "The published hiders",
    "mining": "Mining one file",
    "loading": "Reading",
    "records": "Anonymising",
}
WITH_FULL = ("horizontal", "vertical")
LIBRARIES = ("veilmine", "numpy", "numba", "polars", "gmpy2", "cryptography", "grpcio")


def machine():
    described = Path("/proc/cpuinfo").read_text()
    model = found[1] if (found := re.search(r"model name\s*: (.*)", described)) else platform.machine()
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model}, {memory:.0f} GB, {platform.system()}. "
        f"The load was {os.getloadavg()[0]:.1f} at the start."
    )


def main(names, full):
    print(f"# Benchmarks\n\n{machine()}\n")
    print(", ".join([f"Python {platform.python_version()}", *(f"{n} {version(n)}" for n in LIBRARIES)]) + ".")
    failed = []
    for name in names:
        command = [f"{name}.py", *["--full"] * (full and name in WITH_FULL)]
        print(f"\n## {SCRIPTS[name]}\n\n`{' '.join(command)}`", flush=True)
        # One failure should not cost the figures of all the scripts after it.
        if subprocess.run([sys.executable, Path(__file__).with_name(command[0]), *command[1:]]).returncode:
            print("\n**This script failed.**")
            failed.append(command[0])
    if failed:
        raise SystemExit(f"Failed: {', '.join(failed)}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scripts", nargs="*", help=f"run only these, of: {', '.join(SCRIPTS)}")
    parser.add_argument("--full", action="store_true", help="add the largest studies")
    asked = parser.parse_args()
    if unknown := set(asked.scripts) - set(SCRIPTS):
        parser.error(f"there is no script {min(unknown)!r}")
    main(asked.scripts or SCRIPTS, asked.full)
