"""How to protect records: the flags' values. This module is light, since `--help` imports it."""

from dataclasses import dataclass, field, replace
from enum import StrEnum

from veilmine.data.options import InputOptions
from veilmine.errors import InputError

Hierarchy = tuple[tuple[str, ...], ...]
"""A line for each value: the value, and then its ever coarser labels."""


class Diversity(StrEnum):
    DISTINCT = "distinct"
    ENTROPY = "entropy"
    RECURSIVE = "recursive"


class Distance(StrEnum):
    AUTO = "auto"
    EQUAL = "equal"
    ORDERED = "ordered"


class Method(StrEnum):
    MASK = "mask"
    CUT_PASTE = "cut-paste"
    NOISY_ITEMS = "noisy-items"
    RESPONSE = "randomized-response"
    ADDITIVE = "additive"
    MULTILEVEL = "multilevel"
    SVD = "svd"
    SSVD = "ssvd"
    MDS = "mds"
    CONDENSATION = "condensation"
    SWAP = "swap"
    ROBFRUGAL = "robfrugal"


def require(condition: object, message: str) -> None:
    """For a fault in the options, whose message holds nothing of the data."""
    if not condition:
        raise InputError.for_all(message)


def check_seed(seed: int | None) -> None:
    require(seed is None or seed >= 0, f"--seed must be 0 or more, not {seed}.")


@dataclass(frozen=True)
class AnonymityOptions:
    """Plain values only, never a path: a study file carries these to every site."""

    quasi_identifiers: tuple[str, ...]
    k: int
    sensitive_column: str | None = None
    l: int | None = None  # noqa: E741
    t: float | None = None
    diversity: Diversity = Diversity.DISTINCT
    c: float = 3.0
    """In recursive diversity, the commonest value is rarer than c times those from the l-th on."""
    distance: Distance = Distance.AUTO
    hierarchies: dict[str, Hierarchy] = field(default_factory=dict)
    """By column. A column without one has two levels: its values, and `*`."""
    levels: dict[str, int] = field(default_factory=dict)
    """Fixed levels, by column; 0 is the value itself. One site searches for the others; a study takes 0."""
    max_withheld: float = 0.05
    """The share of rows that may be withheld in place of climbing a hierarchy."""

    def __post_init__(self) -> None:
        require(
            self.quasi_identifiers, "--quasi-identifiers is needed: the columns that an outsider may know."
        )
        require(self.k >= 1, f"--k must be at least 1, not {self.k}.")
        require(self.l is None or self.l >= 1, f"--l must be at least 1, not {self.l}.")
        require(self.t is None or 0 <= self.t <= 1, f"--t must be between 0 and 1, not {self.t}.")
        require(self.c > 0, f"--c must be above 0, not {self.c:g}.")
        require(0 <= self.max_withheld < 1, "--max-withheld must be at least 0 and below 1 (100%).")
        require(
            self.sensitive_column or (self.l is None and self.t is None),
            "--l and --t need --sensitive-column, to name the column that they protect.",
        )
        require(self.l or self.diversity == Diversity.DISTINCT, "--diversity needs --l.")
        names = [name.strip().lower() for name in self.columns]
        for name in names:
            require(
                names.count(name) == 1,
                f"{name!r} is named twice among --quasi-identifiers and --sensitive-column.",
            )
        for name in (*self.hierarchies, *self.levels):
            require(
                name.strip().lower() in names[: len(self.quasi_identifiers)],
                f"{name!r} has a hierarchy or a level, but is not one of the --quasi-identifiers.",
            )

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.quasi_identifiers, *filter(None, [self.sensitive_column]))

    def reading(self, given: InputOptions) -> InputOptions:
        """Reads the named columns, and no others."""
        return replace(given, columns=(*self.columns, *given.columns))


DEFAULTS: dict[Method, dict[str, object]] = {
    Method.MASK: {"keep": 0.9},
    Method.CUT_PASTE: {"cutoff": 7, "add": 0.1},
    Method.NOISY_ITEMS: {"add": 0.1},
    Method.RESPONSE: {"keep": 0.7},
    Method.ADDITIVE: {"noise": (1.0,), "uniform": False, "unchanged": ()},
    Method.MULTILEVEL: {"noise": (0.5, 1.0, 2.0), "unchanged": ()},
    Method.SVD: {"rank": 2, "unchanged": ()},
    Method.SSVD: {"rank": 2, "drop": 0.2, "unchanged": ()},
    Method.MDS: {"rank": 2, "unchanged": ()},
    Method.CONDENSATION: {"k": 20},
    Method.SWAP: {"window": 0.1, "unchanged": ()},
    Method.ROBFRUGAL: {"k": 10},
}
"""The settings that each method takes."""


@dataclass(frozen=True)
class PerturbOptions:
    """Make these with `of`, which knows each method's settings and their defaults."""

    method: Method
    seed: int | None = None
    keep: float = 1.0
    add: float = 0.0
    cutoff: int = 1
    noise: tuple[float, ...] = ()
    uniform: bool = False
    rank: int = 1
    drop: float = 0.0
    k: int = 0
    window: float = 1.0
    unchanged: tuple[str, ...] = ()

    @classmethod
    def of(cls, method: Method | str, seed: int | None = None, **settings: object) -> "PerturbOptions":
        require(method in DEFAULTS, f"There is no --method {method!r}. Choose from: {', '.join(Method)}.")
        defaults = DEFAULTS[Method(method)]
        given = {name: value for name, value in settings.items() if value is not None}
        for name in given:
            takes = ", ".join(f"--{setting}" for setting in defaults)
            require(name in defaults, f"--{name} is not for --method {method}, which takes {takes}.")
        return cls(Method(method), seed, **(defaults | given))  # type: ignore[arg-type]

    def __post_init__(self) -> None:
        check_seed(self.seed)
        least_k = 3 if self.method is Method.CONDENSATION else 2
        several = self.method is Method.MULTILEVEL
        ranges = {
            "keep": (0.5 < self.keep < 1, "above 0.5 and below 1"),
            "add": (0 < self.add < 1, "above 0 and below 1"),
            "cutoff": (1 <= self.cutoff <= 50, "from 1 to 50"),
            "noise": (
                all(0.01 <= level <= 100 for level in self.noise)
                and 0 < len(set(self.noise)) == len(self.noise) <= (20 if several else 1),
                ("up to 20 different numbers" if several else "one number") + " from 0.01 to 100",
            ),
            "rank": (self.rank >= 1, "at least 1"),
            "drop": (0 < self.drop < 1, "above 0 and below 1"),
            "k": (self.k >= least_k, f"at least {least_k}"),
            "window": (0 < self.window <= 1, "above 0 and at most 1"),
        }
        for name, (holds, valid) in ranges.items():
            require(holds or name not in DEFAULTS[self.method], f"--{name} must be {valid}.")

    def reading(self, given: InputOptions) -> InputOptions:
        """A column of measurements is read only if it is named."""
        if self.method in (*ON_BASKETS, Method.ROBFRUGAL):
            return given
        require(given.columns or given.schema, f"--method {self.method} needs --columns: those to perturb.")
        return replace(given, columns=(*given.columns, *self.unchanged)) if given.columns else given


ON_BASKETS = (Method.MASK, Method.CUT_PASTE, Method.NOISY_ITEMS, Method.RESPONSE)
