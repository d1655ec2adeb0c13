"""The lines for `party`, `coordinator` and `join`, in a real consortium on loopback."""

import tempfile
from functools import cache
from pathlib import Path

import polars as pl
from everything_commands import require_hidden, saying
from everything_inputs import CATEGORIES, MINING, READING, rule, shows
from everything_lines import Figures, compiled_loops, line
from measure import LAUNCH, VEILMINE, cost_in, measure
from secure import require

from consortium import Consortium, Site, StudyFile, free_port, until

SITES = ["north", "south", "east"]
_STUDIED = {}
"""For each size, since one study serves three lines."""
_DRAFT = "--title", "Timing", "--purpose", "A benchmark.", "--dataset", "visits", *READING["wide"], *MINING


def offer(hub, patients):
    """Under the default policy, and with the default number of workers."""
    for site, path in zip(hub.sites, patients.by_rows("wide"), strict=True):
        data = {"path": str(path), "columns": list(CATEGORIES), "identifier": "patient"}
        site.configure(datasets={"visits": data}, policy=None, workers=None)


def drafted(hub, *flags):
    hub.hub("study", path := hub.folder / "study.toml", *_DRAFT, *flags)
    return StudyFile(path, hub.roster)


@cache
def operated(patients):
    """The figures of each short command, as people use them from enrolment to a refused list of rules."""
    figures = {}

    def time(command, member, *arguments, says):
        cost = measure(VEILMINE, *command.split(), *arguments, "--home", member.home)
        require(says in cost.output, f"`{command}` does not say {says!r}")
        figures[command] = Figures(cost, len(cost.output.encode()))

    with tempfile.TemporaryDirectory() as name, Consortium(folder := Path(name), SITES) as hub:
        north, address = hub.enrol().sites[0], f"127.0.0.1:{hub.port}"
        time("coordinator init", Site(folder, "another"), says="Fingerprint")
        time("party init", Site(folder, "west"), "--name", "west", "--coordinator", address, says="card.toml")
        time("coordinator roster", hub, "--add", north.home / "card.toml", says="north")
        time(
            "party trust",
            north,
            hub.home / "roster.toml",
            "--fingerprint",
            hub.roster.fingerprint,
            says="Pinned",
        )
        time("coordinator study", hub, folder / "study.toml", *_DRAFT, "--agree-after-mining", says="Wrote")
        offer(hub, patients)
        north.configure(health_port=free_port())
        study = StudyFile(folder / "study.toml", hub.roster)
        run = hub.run(study)
        run.hear("Offering study")
        hub.start()
        codes = [site.asked(study, "study") for site in hub.sites]
        time("coordinator health", hub, address, says="ok")
        time("party health", north, says="ok")
        time("party studies", north, says="waiting for approval")
        time("party show", north, study.digest, says=codes[0])
        time("party approve", north, codes[0], says="approved")
        for site, code in zip(hub.sites[1:], codes[1:], strict=True):
            site.party("approve", code)
        north.asked(study, "sensitive")
        time("party propose", north, study.digest, patients.sensitive("wide"), says="proposes: 1")
        until(lambda: rule("wide") in str(north.waiting(study)))
        time("party refuse", north, north.asked(study, "sensitive"), says="refused")
        run.ended(4)
        time("party audit", north, says="unbroken")
    return figures


def studied(bench):
    """The figures of the commands that read data or wait for it, in one study that hides a rule."""
    patients = bench.patients
    if (key := (patients, compiled_loops())) in _STUDIED:
        return _STUDIED[key]
    with Consortium(bench.folder, SITES) as hub:
        offer(hub.enrol(), patients)
        study, north = drafted(hub, "--sensitive", patients.sensitive("wide")), hub.sites[0]
        study.out = bench.out
        run = hub.run(study, prefix=LAUNCH)
        run.hear("Offering study")
        check = measure(VEILMINE, "party", "check", "--study", study.path, "--home", north.home)
        bench.require(f"reads {-(-patients.rows // len(SITES)):,} rows" in check.output, "the rows")
        for site in hub.sites:
            site.start(prefix=LAUNCH)
        coordinator = bench.figures(cost_in(hub.finish(study, run), "coordinator run"))
        node = max((cost_in(site.node.stop(), "party run") for site in hub.sites), key=lambda cost: cost.cpu)
        bench.require_count("wide")
        bench.require(not any(shows(site.release(study), "wide") for site in hub.sites), "it is not hidden")
    _STUDIED[key] = {
        "party check": Figures(check, len(check.output.encode())),
        "party run": Figures(node, coordinator.bytes, coordinator.rounds),
        "coordinator run": coordinator,
    }
    return _STUDIED[key]


def join(bench):
    """Of two files as a vertical study would leave them, since that study takes far longer than this."""
    hub, patients = Consortium(bench.folder, SITES[:2]).enrol(), bench.patients
    flags = "--partition", "vertical", "--id-column", "patient", "--sensitive", patients.sensitive("wide")
    study, files = drafted(hub, *flags), [bench.folder / f"{site}.csv" for site in SITES[:2]]
    for path, file in zip(patients.by_columns(), files, strict=True):
        pl.read_csv(path).with_columns(pl.col("^outcome$").shuffle(bench.seed)).write_csv(file)
    figures = saying(bench, f"Joined {patients.rows:,} ", *files, "--study", study.path, "--out", bench.out)
    require_hidden(bench, "wide")
    return figures


_SHORT = {
    "coordinator": ["init", "roster", "study", "health"],
    "party": ["init", "trust", "health", "studies", "show", "approve", "propose", "refuse", "audit"],
}
_LONG = {
    "party check": "with `--study`",
    "party run": "the busiest of 3, hiding",
    "coordinator run": "hiding",
}

LINES = [
    *(
        line(f"{role} {name}", "", None, lambda bench: operated(bench.patients)[bench.line.command])
        for role, names in _SHORT.items()
        for name in names
    ),
    *(line(name, variant, 30_000, lambda b: studied(b)[b.line.command]) for name, variant in _LONG.items()),
    line("join", "", 100_000, join),
]
