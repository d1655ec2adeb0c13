"""The hiders, by their `--algorithm` name. Other packages add theirs under the entry point `ENTRY_POINTS`."""

from collections.abc import Iterable
from difflib import get_close_matches
from functools import partial
from importlib.metadata import EntryPoint, entry_points
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from veilmine.errors import InputError
from veilmine.hiding.algorithm import Algorithm, Change, Stop

if TYPE_CHECKING:
    from veilmine.hiding.problem import Hider

ENTRY_POINTS = "veilmine.hiders"

_S, _C, _E = Stop.SUPPORT, Stop.CONFIDENCE, Stop.EITHER
_REMOVE, _ADD, _MIXED, _MARK = Change.REMOVE, Change.ADD, Change.MIXED, Change.MARK

# By family: the name, the function in `methods`, the change, the stop, the authors and the year.
_PUBLISHED: dict[str, list[tuple[str, str, Change, Stop | None, str, int]]] = {
    "distortion": [
        ("atallah", "harm:atallah", _REMOVE, _S, "Atallah et al.", 1999),
        ("1a", "simple:one_a", _ADD, _C, "Dasseni et al.", 2001),
        ("1b", "simple:one_b", _REMOVE, _E, "Dasseni et al.", 2001),
        ("2a", "simple:two_a", _REMOVE, _E, "Dasseni et al.", 2001),
        ("2b", "simple:two_b", _REMOVE, _S, "Verykios et al.", 2004),
        ("2c", "simple:two_c", _REMOVE, _S, "Verykios et al.", 2004),
        ("naive", "conflict:naive", _REMOVE, _S, "Oliveira, Zaïane", 2002),
        ("minfia", "conflict:minfia", _REMOVE, _S, "Oliveira, Zaïane", 2002),
        ("maxfia", "conflict:maxfia", _REMOVE, _S, "Oliveira, Zaïane", 2002),
        ("iga", "conflict:iga", _REMOVE, _S, "Oliveira, Zaïane", 2002),
        ("swa", "conflict:swa", _REMOVE, _S, "Oliveira, Zaïane", 2003),
        ("disaggregate", "rescored:disaggregate", _REMOVE, _S, "Amiri", 2007),
        ("hybrid", "rescored:hybrid", _REMOVE, _S, "Amiri", 2007),
        ("pda", "harm:pda", _REMOVE, _C, "Pontikakis et al.", 2004),
        ("wda", "harm:wda", _REMOVE, _C, "Pontikakis et al.", 2004),
        ("micf", "conflict:micf", _REMOVE, _S, "Li, Yeh, Chang", 2007),
        ("isl", "simple:isl", _ADD, _C, "Wang, Parikh, Jafari", 2007),
        ("dsr", "simple:dsr", _REMOVE, _E, "Wang, Parikh, Jafari", 2007),
        ("dcis", "simple:dcis", _ADD, _C, "Wang, Patel, Jafari, Hong", 2007),
        ("dcds", "simple:dcds", _REMOVE, _E, "Wang, Patel, Jafari, Hong", 2007),
        ("isl-dsr", "simple:isl_dsr", _MIXED, _C, "Jain, Yadav, Panday", 2011),
        ("fhsar", "rescored:fhsar", _REMOVE, _E, "Weng, Chen, Lo", 2008),
        ("hsarwi", "rescored:hsarwi", _REMOVE, _E, "Sakenian, Naderi Dehkordi", 2016),
        ("dsrrc", "clusters:dsrrc", _REMOVE, _E, "Modi, Rao, Patel", 2010),
        ("adsrrc", "clusters:adsrrc", _REMOVE, _E, "Shah, Thakkar, Ganatra", 2012),
        ("rrlr", "moves:rrlr", _MIXED, _C, "Shah, Thakkar, Ganatra", 2012),
        ("mdsrrc", "clusters:mdsrrc", _REMOVE, _E, "Domadiya, Rao", 2013),
        ("islrc", "clusters:islrc", _ADD, _C, "Keer, Singh", 2012),
        ("rr", "moves:rr", _MIXED, _E, "Jain, Khatri, Soni, Chaurasia", 2012),
        ("limited", "limited:limited", _MIXED, _E, "Wu, Chiang, Chen", 2007),
        ("dcl", "clusters:dcl", _MIXED, _E, "Kiani Abari, Naderi Dehkordi", 2015),
        ("dcmhar", "clusters:dcmhar", _MIXED, _E, "Kiani Abari, Naderi Dehkordi", 2016),
    ],
    "blocking": [
        ("gih", "blocking:gih", _MARK, _S, "Saygin, Verykios, Clifton", 2001),
        ("cr", "blocking:cr", _MARK, _E, "Saygin, Verykios, Clifton", 2001),
        ("cr2", "blocking:cr2", _MARK, _E, "Saygin, Verykios, Clifton", 2001),
        ("isl-unknown", "blocking:isl_unknown", _MARK, _E, "Wang, Jafari", 2005),
        ("dsr-unknown", "blocking:dsr_unknown", _MARK, _E, "Wang, Jafari", 2005),
        ("class-block", "blocking:class_block", _MARK, _E, "Parmar, Rao, Patel", 2011),
    ],
    "border-based": [
        ("border", "border:border", _REMOVE, _S, "Sun, Yu", 2005),
        ("maxmin1", "border:maxmin1", _REMOVE, _S, "Moustakides, Verykios", 2006),
        ("maxmin2", "border:maxmin2", _REMOVE, _S, "Moustakides, Verykios", 2008),
        ("aarhil", "border:aarhil", _REMOVE, _E, "Le, Arch-int, Arch-int", 2013),
    ],
    "exact": [
        ("inline", "inline:inline", _REMOVE, _S, "Gkoulalas-Divanis, Verykios", 2006),
        ("extension", "extension:extension", Change.EXTEND, _S, "Gkoulalas-Divanis, Verykios", 2009),
        ("max-accuracy", "accuracy:max_accuracy", _REMOVE, _S, "Menon et al.", 2005),
        ("border-accuracy", "accuracy:border_accuracy", _REMOVE, _S, "Stavropoulos et al.", 2016),
        ("coefficient", "accuracy:coefficient", _REMOVE, _S, "Leloglu et al.", 2014),
        ("heuristic-coefficient", "accuracy:heuristic_coefficient", _REMOVE, _S, "Kagklis et al.", 2014),
    ],
    "search": [("tabu", "searches:tabu", _REMOVE, _E, "Vijayarani et al.", 2011)],
    "deletion": [
        ("aggregate", "rescored:aggregate", Change.DELETE, _S, "Amiri", 2007),
        ("hmau", "harm:hmau", Change.DELETE, _S, "Lin, Hong, Hsu", 2014),
        ("cpga2dt", "searches:cpga2dt", Change.DELETE, _S, "Lin, Zhang, Yang, Hong", 2014),
    ],
    "rule-list": [
        ("dsa", "rule_lists:dsa", Change.RULES, None, "Oliveira, Zaïane, Saygin", 2004),
        ("counter", "rule_lists:counter", Change.RULES, None, "Belwal et al.", 2008),
    ],
    "reconstruction": [
        ("fptree", "reconstruction:fptree", Change.REBUILD, _S, "Guo", 2007),
        ("ciilm", "reconstruction:ciilm", _MIXED, _S, "Chen, Orlowska, Li", 2004),
    ],
}

BUILT_IN = {
    "default": Algorithm(
        "default", "search", Change.CHOSEN, None, "veilmine.hiding.default.hider:hide", "veilmine"
    ),
    **{
        name: Algorithm(name, family, change, stop, f"veilmine.hiding.methods.{function}", authors, year)
        for family, lines in _PUBLISHED.items()
        for name, function, change, stop, authors, year in lines
    },
}


def algorithm_names() -> list[str]:
    return [*BUILT_IN, *sorted(entry_points(group=ENTRY_POINTS).names - set(BUILT_IN))]


def expand_families(names: Iterable[str]) -> list[str]:
    """The names, with each family's name replaced by those of its hiders."""
    families = {family: [line[0] for line in lines] for family, lines in _PUBLISHED.items()}
    return [each for name in names for each in families.get(name, [name])]


def find_algorithm(name: str) -> Algorithm:
    if name in BUILT_IN:
        return BUILT_IN[name]
    for entry in entry_points(group=ENTRY_POINTS, name=name):
        return _installed(entry)
    near = get_close_matches(name.lower(), algorithm_names(), n=1)
    advice = f"Did you mean {near[0]!r}? " if near else ""
    raise InputError(f"There is no --algorithm {name!r}. {advice}`veilmine algorithms` lists them.")


def _installed(entry: EntryPoint) -> Algorithm:
    try:
        found = entry.load()
    except Exception as error:
        raise InputError(f"The hider {entry.name!r} ({entry.value}) cannot be loaded: {error}") from None
    if not isinstance(found, Algorithm) or found.name != entry.name:
        raise InputError(f"{entry.value} must be an Algorithm named {entry.name!r}, like its entry point.")
    return found


def load(algorithm: Algorithm) -> Any:
    function = algorithm.function
    return resolve_name(function) if isinstance(function, str) else function


def find_hider(name: str) -> "Hider":
    algorithm = find_algorithm(name)
    if algorithm.stop:
        from veilmine.hiding.methods.rounds import run

        return partial(run, algorithm, load(algorithm))
    hider: Hider = load(algorithm)
    return hider


def require_for_study(name: str, *, vertical: bool) -> None:
    """Raises InputError, with the reason, unless this hider can keep the guarantee across sites."""
    if obstacle := find_algorithm(name).obstacle_in_study(vertical=vertical):
        raise InputError.for_all(
            f"A study cannot use --algorithm {name}: {obstacle}. Use the default, or `veilmine hide`."
        )
