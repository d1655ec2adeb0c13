"""How long a large file takes to load, and in how much memory. Each load is a fresh process."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from measure import heading, measure, row

LOAD = """
import sys
from veilmine.data.options import InputOptions
from veilmine.data.read import read
long = InputOptions(id_column="patient", item_columns=("code",))
data = read(sys.argv[1], long if "long" in sys.argv[2] else InputOptions()).dataset
print(data.rows, len(data.names), len(data.entries))
"""


def long_table(path: Path, lines: int, patients: int, codes: int, *, extra_columns: bool = False) -> None:
    """Lines in no order, and codes as skewed as diagnoses are."""
    random = np.random.default_rng(0)
    numbers = pl.LazyFrame(
        {
            "patient": random.integers(patients, size=lines),
            "code": (codes * random.random(lines) ** 3).astype(int),
        }
    )
    table = numbers.with_columns(patient=pl.format("P{}", "patient"), code=pl.format("C{}", "code"))
    if extra_columns:
        table = table.with_columns(
            visit=pl.int_range(pl.len()),
            date=pl.lit("2024-05-01"),
            note=pl.lit("seen, and sent home"),
            stop=None,
        )
    table.sink_csv(path, line_terminator="\r\n" if extra_columns else "\n")


def wide_table(path: Path, rows: int, columns: int) -> None:
    random = np.random.default_rng(0)
    pl.DataFrame({f"c{at}": random.integers(8, size=rows, dtype=np.int8) for at in range(columns)}).write_csv(
        path
    )


CASES = {
    "10 million long lines": lambda path: long_table(path, 10**7, 10**6, 70_000),
    "10 million long lines, 6 columns, quotes, CRLF": lambda path: long_table(
        path, 10**7, 10**6, 70_000, extra_columns=True
    ),
    "1 million long lines, sparse": lambda path: long_table(path, 10**6, 10**5, 70_000),
    "1 million rows of 20 columns": lambda path: wide_table(path, 10**6, 20),
}


def main() -> None:
    heading("File", "MB", "Rows", "Items", "Entries", "Seconds", "CPU seconds", "Peak MB")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.csv")
        for case in CASES:
            # A child's peak memory starts from its parent's, so the file is made in another process.
            measure(sys.executable, __file__, case, path)
            # Twice, since the first run after installing compiles.
            runs = [measure(sys.executable, "-c", LOAD, path, case) for _ in range(2)]
            cost = min(runs, key=lambda cost: cost.wall)
            sizes = map(int, cost.output.split())
            row(case, path.stat().st_size / 1e6, *sizes, cost.wall, cost.cpu, cost.peak_mb)


if __name__ == "__main__":
    if len(sys.argv) == 3:
        CASES[sys.argv[1]](Path(sys.argv[2]))
    else:
        main()
