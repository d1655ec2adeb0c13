"""Writes rows of items as a file of baskets, for the methods whose output no table could hold."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from veilmine.arrays import Ints
from veilmine.data import text
from veilmine.data.baskets import Baskets, read_baskets
from veilmine.data.dataset import Dataset
from veilmine.data.delimited import unparse
from veilmine.data.options import InputOptions
from veilmine.data.source import Source

MAX_ENTRIES = 50_000_000
_WORDS_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class BasketFile:
    name: str
    separator: str
    encoding: str = "utf-8"

    @classmethod
    def like(cls, source: Source) -> "BasketFile":
        if isinstance(source, Baskets):
            return cls(source.release_name, source.separator, source.options.encoding)
        return cls(f"{stem(source)}.baskets.csv", ",")

    def write(self, folder: Path, data: Dataset) -> Path:
        """Items are in the order of their names, so none stands out. An empty row is an empty line."""
        names = data.names
        if self.separator != " ":
            names = tuple(unparse([[name]], self.separator)[:-1] for name in names)
        # Each name as it is written before another, and then at the end of its line; and an empty line.
        words = pl.Series([*(name + end for end in (self.separator, "\n") for name in names), "\n"])
        codes, filled = data.entries.copy(), data.lengths > 0
        codes[data.starts[1:][filled] - 1] += len(names)
        codes = np.insert(codes, data.starts[1:][~filled], len(words) - 1)
        runs = np.array_split(codes, len(codes) // _WORDS_AT_ONCE + 1)
        content = text.encode("".join(words.gather(run).str.join("").item() for run in runs), self.encoding)
        text.save(path := folder / self.name, content, zipped=text.is_zipped(self.name))
        return path

    def read(self, path: Path) -> Dataset:
        """The rows that are not empty, with every item as it was written."""
        options = InputOptions(schema="exact_case = true")
        # A first line of its own keeps the first basket from being taken for a comment.
        data = b"\n" + text.to_utf8(text.load(path), self.encoding)
        return read_baskets(data, self.name, options, self.separator).dataset


def stem(source: Source) -> str:
    name = source.release_name
    return Path(name[:-3] if text.is_zipped(name) else name).stem


def shuffled(groups: Ints, random: np.random.Generator) -> Ints:
    """The rows in order of their groups, and at random within each."""
    order = random.permutation(len(groups))
    return order[np.argsort(groups[order], kind="stable")]
