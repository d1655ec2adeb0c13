"""The protocols' channel over real links: one length-prefixed envelope for each message."""

from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial

from google.protobuf.message import DecodeError, Message

from veilmine.errors import MemberError
from veilmine.protocols.channel import COORDINATOR, Channel, together, while_sending
from veilmine.study.identity import Identity
from veilmine.study.links import Link, SealedLink
from veilmine.study.terms import Terms
from veilmine.wire.protocol_pb2 import Block, Envelope, Greeting, Kind
from veilmine.wire.relay_pb2 import Frame

MAX_MESSAGE_BYTES = 16 << 20
_MOST_ROUNDS = 2**32 - 1
_FIELD_OF = {field.message_type: field.name for field in Envelope.DESCRIPTOR.oneofs_by_name["body"].fields}


class Switchboard(Channel):
    def __init__(self, terms: Terms, me: int, emit: Callable[[int, Frame], Awaitable[None]]) -> None:
        self._terms, self._me = terms, me
        peers = [peer for peer in (*range(len(terms.sites)), COORDINATOR) if peer != me]
        self._links = {peer: Link(peer, partial(emit, peer)) for peer in peers}
        # A link between sites carries no message until it is sealed.
        self._streams: dict[int, Link | SealedLink] = {
            peer: link for peer, link in self._links.items() if COORDINATOR in (me, peer)
        }
        self._unread = {peer: bytearray() for peer in peers}
        self.sent: Counter[tuple[str, str]] = Counter()
        """Bytes, by receiver and kind of message."""
        self.rounds = 0
        """The longest chain of messages so far, each sent after the one before was read."""

    def deliver(self, frame: Frame) -> None:
        """Takes a chunk or a credit, whose `peer` is its sender."""
        peer = frame.chunk.peer if frame.HasField("chunk") else frame.credit.peer
        if frame.WhichOneof("body") not in ("chunk", "credit") or peer not in self._links:
            raise MemberError.for_all("A frame came out of turn, or from no member of this study.")
        self._links[peer].deliver(frame)

    async def greet(self, identity: Identity, finished_steps: int, linkage: str = "") -> dict[int, Greeting]:
        """Seals every link between sites, and checks that each peer is in the very same study."""
        terms = self._terms

        async def greet_one(finished_steps: int, peer: int) -> Greeting:
            if peer not in self._streams:
                sealed = SealedLink(self._links[peer], identity, terms.sites[peer], as_server=self._me > peer)
                self._streams[peer] = await sealed.handshake()
            ours = terms.digest, terms.roster.fingerprint
            mine = Greeting(study=ours[0], roster=ours[1], finished_steps=finished_steps, linkage=linkage)
            mine.sender, mine.receiver = terms.name_of(self._me), terms.name_of(peer)
            theirs = await while_sending(self.send(peer, mine), self.receive(peer, Greeting))
            if (theirs.study, theirs.roster, theirs.sender, theirs.receiver) != (
                *ours,
                mine.receiver,
                mine.sender,
            ):
                raise MemberError.for_all(
                    f"{mine.receiver} was shown a different study or roster than {mine.sender}."
                )
            return theirs

        greetings, sites = {}, [peer for peer in self._links if peer != COORDINATOR]
        if self._me != COORDINATOR:
            # Sites pass the coordinator's number on, so that it cannot make them resume at different steps.
            greetings[COORDINATOR] = await greet_one(finished_steps, COORDINATOR)
            finished_steps = min(finished_steps, greetings[COORDINATOR].finished_steps)
        heard = await together(greet_one(finished_steps, site) for site in sites)
        return greetings | dict(zip(sites, heard, strict=True))

    async def send(self, peer: int, message: Message) -> None:
        envelope = Envelope(round=min(self.rounds + 1, _MOST_ROUNDS))
        getattr(envelope, _FIELD_OF[message.DESCRIPTOR]).CopyFrom(message)
        body = envelope.SerializeToString()
        kind = Kind.Name(message.kind) if isinstance(message, Block) else type(message).__name__
        self.sent[self._terms.name_of(peer), kind.lower()] += len(body)
        await self._streams[peer].write(len(body).to_bytes(4) + body)

    async def next_message(self, peer: int) -> Message:
        length = int.from_bytes(await self._take(peer, 4))
        try:
            if length <= MAX_MESSAGE_BYTES:
                envelope = Envelope.FromString(await self._take(peer, length))
                if field := envelope.WhichOneof("body"):
                    self.rounds = max(self.rounds, envelope.round)
                    message: Message = getattr(envelope, field)
                    return message
        except DecodeError:
            pass
        raise MemberError.for_all(
            f"{self._terms.name_of(peer)} sent a message that is malformed or too long."
        )

    async def _take(self, peer: int, size: int) -> bytes:
        unread = self._unread[peer]
        while len(unread) < size:
            unread += await self._streams[peer].read()
        taken = bytes(memoryview(unread)[:size])
        del unread[:size]
        return taken
