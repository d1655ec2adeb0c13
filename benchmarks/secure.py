"""What the benchmarks of joint studies share."""

import json
import resource
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from measure import PEER_PYTHON, ROOT, VEILMINE, Cost, measure

# The in-memory network, the reference studies and the naive miner are those of the tests.
sys.path.append(str(ROOT / "tests"))

FULL = "--full" in sys.argv


def peer(*job):
    """The peer's own timings, and all that it printed."""
    output = measure(PEER_PYTHON, Path(__file__).with_name("secure_peers.py"), *job).output
    return json.loads(next(line for line in output.splitlines() if line.startswith("{"))), output


@dataclass(frozen=True)
class Simulated:
    cost: Cost
    summary: dict

    def total(self, figure):
        return sum(phase[figure] for phase in self.summary["study"]["phases"])

    @property
    def megabytes(self):
        return self.total("relayed_bytes") / 1e6

    @property
    def cells(self):
        found = (self.summary[name] for name in ("rows", "candidates", "itemsets", "rules"))
        return *found, self.cost.wall, self.cost.cpu, self.cost.peak_mb, self.megabytes, self.total("rounds")


STUDY_COLUMNS = (
    *("Rows", "Candidates", "Itemsets", "Rules"),
    *("Wall s", "CPU s", "Largest process MB", "Relayed MB", "Rounds"),
)


def simulate(work, *arguments):
    cost = measure(VEILMINE, "simulate", *arguments, "--out", work / "out")
    return Simulated(cost, json.loads((work / "out" / "summary.json").read_text()))


def require(right, what):
    if not right:
        raise SystemExit(f"Wrong result: {what}")


@contextmanager
def stopwatch(figures):
    """Adds wall and CPU seconds to `figures`. Child processes count once they have ended."""

    def cpu():
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    started = time.perf_counter(), cpu()
    yield
    figures.update(wall=time.perf_counter() - started[0], cpu=cpu() - started[1])


def in_memory(site, sites, key_bits, threads=1):
    """Runs `site(gate)` at every site in this process. Returns their results, and CPU s, wall s and bytes.

    As for the peers, making keys and compiling are not timed. The keys' tables and the base transfers are.
    """
    from memory import Network, key_of
    from veilmine.crypto.paillier import PrivateKey
    from veilmine.protocols.workers import Workers

    key_of(0).encrypt([0])
    network, workers = Network(sites, key_bits), Workers(threads)
    for seat in network.seats:
        seat.workers, seat._key = workers, PrivateKey.generate(key_bits)
    with stopwatch(figures := {}):
        results = network.run(site)
    workers.close()
    sent = sum(message.ByteSize() for view in network.views.values() for _, message in view)
    return results, (figures["cpu"], figures["wall"], sent)
