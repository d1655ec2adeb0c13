"""The end of a study. No release goes out until every site has approved its own, and signed the verdicts."""

from veilmine.errors import MemberError
from veilmine.protocols.channel import COORDINATOR
from veilmine.protocols.seat import Seat
from veilmine.study.study import digest_of
from veilmine.wire.protocol_pb2 import Attestation, Commit
from veilmine_party.operator import Operator
from veilmine_party.sanitizer import Sanitizer


async def approved_release(operator: Operator, sanitizer: Sanitizer) -> str:
    """The file's digest, which is also the code by which the operator approves it."""
    desk = operator.desk
    path = desk.stage(sanitizer.source.release_name)
    release = digest_of(path.read_bytes())
    desk.pin("release", release, "The release has changed")
    earlier = [
        ("Mind", f"Study {other.study} released this data set too. Whoever gets both can compare them.")
        for other in operator.home.desks()
        if other != desk
        and other.release.exists()
        and other.get("ledger", {}).get("dataset") == operator.terms.study.dataset
    ]
    await operator.approval("release", release, [("File", str(path)), *sanitizer.changes(), *earlier])
    # The operator opens this file to read it, and a spreadsheet may save over it.
    if not path.exists() or digest_of(path.read_bytes()) != release:
        raise MemberError.for_all(
            "The release was edited while it waited for approval. Run the study again to restore it."
        )
    return release


async def sign_and_release(operator: Operator, seat: Seat, verdicts: str, release: str) -> None:
    terms, desk, identity = operator.terms, operator.desk, operator.identity
    operator.check_not_refused()
    signature = identity.sign(terms.statement(identity.card.name, verdicts, release))
    mine = Attestation(verdicts=verdicts, release=release, signature=signature)
    operator.enter("waiting for the other sites to sign")
    attestations = await seat.tell_all(mine)
    terms.check_attestations(attestations, verdicts)
    signed = {c.name: [a.release, a.signature.hex()] for c, a in zip(terms.sites, attestations, strict=True)}
    operator.record("attested", verdicts=verdicts, signatures=signed)
    await seat.channel.send(COORDINATOR, mine)
    await seat.channel.receive(COORDINATOR, Commit)
    if release and not desk.release.exists():
        # The entry comes first, so that no crash can leave a release that the log does not know of.
        operator.record("released", release=release)
        desk.staged.rename(desk.release)
    operator.enter("finished")
    await seat.channel.send(COORDINATOR, Commit())
