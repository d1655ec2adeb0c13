from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    KIND_UNSPECIFIED: _ClassVar[Kind]
    SEED: _ClassVar[Kind]
    CIPHERTEXTS: _ClassVar[Kind]
    CORRECTIONS: _ClassVar[Kind]
    CORRELATIONS: _ClassVar[Kind]
    MASKED_BITS: _ClassVar[Kind]
    MASKED_SHARES: _ClassVar[Kind]
    OPENED_BITS: _ClassVar[Kind]
    POINTS: _ClassVar[Kind]
    SLOTS: _ClassVar[Kind]
    VERDICTS: _ClassVar[Kind]
    SIZES: _ClassVar[Kind]
    COUNT_SHARES: _ClassVar[Kind]
    IDS: _ClassVar[Kind]
    GARBLED_GATES: _ClassVar[Kind]
KIND_UNSPECIFIED: Kind
SEED: Kind
CIPHERTEXTS: Kind
CORRECTIONS: Kind
CORRELATIONS: Kind
MASKED_BITS: Kind
MASKED_SHARES: Kind
OPENED_BITS: Kind
POINTS: Kind
SLOTS: Kind
VERDICTS: Kind
SIZES: Kind
COUNT_SHARES: Kind
IDS: Kind
GARBLED_GATES: Kind

class Envelope(_message.Message):
    __slots__ = ("block", "greeting", "layout", "paillier_key", "names", "stance", "attestation", "commit", "plan_digest", "round")
    BLOCK_FIELD_NUMBER: _ClassVar[int]
    GREETING_FIELD_NUMBER: _ClassVar[int]
    LAYOUT_FIELD_NUMBER: _ClassVar[int]
    PAILLIER_KEY_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    STANCE_FIELD_NUMBER: _ClassVar[int]
    ATTESTATION_FIELD_NUMBER: _ClassVar[int]
    COMMIT_FIELD_NUMBER: _ClassVar[int]
    PLAN_DIGEST_FIELD_NUMBER: _ClassVar[int]
    ROUND_FIELD_NUMBER: _ClassVar[int]
    block: Block
    greeting: Greeting
    layout: Layout
    paillier_key: PaillierKey
    names: Names
    stance: Stance
    attestation: Attestation
    commit: Commit
    plan_digest: PlanDigest
    round: int
    def __init__(self, block: _Optional[_Union[Block, _Mapping]] = ..., greeting: _Optional[_Union[Greeting, _Mapping]] = ..., layout: _Optional[_Union[Layout, _Mapping]] = ..., paillier_key: _Optional[_Union[PaillierKey, _Mapping]] = ..., names: _Optional[_Union[Names, _Mapping]] = ..., stance: _Optional[_Union[Stance, _Mapping]] = ..., attestation: _Optional[_Union[Attestation, _Mapping]] = ..., commit: _Optional[_Union[Commit, _Mapping]] = ..., plan_digest: _Optional[_Union[PlanDigest, _Mapping]] = ..., round: _Optional[int] = ...) -> None: ...

class Block(_message.Message):
    __slots__ = ("kind", "data")
    KIND_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    kind: Kind
    data: bytes
    def __init__(self, kind: _Optional[_Union[Kind, str]] = ..., data: _Optional[bytes] = ...) -> None: ...

class Greeting(_message.Message):
    __slots__ = ("study", "roster", "sender", "receiver", "finished_steps", "linkage")
    STUDY_FIELD_NUMBER: _ClassVar[int]
    ROSTER_FIELD_NUMBER: _ClassVar[int]
    SENDER_FIELD_NUMBER: _ClassVar[int]
    RECEIVER_FIELD_NUMBER: _ClassVar[int]
    FINISHED_STEPS_FIELD_NUMBER: _ClassVar[int]
    LINKAGE_FIELD_NUMBER: _ClassVar[int]
    study: str
    roster: str
    sender: str
    receiver: str
    finished_steps: int
    linkage: str
    def __init__(self, study: _Optional[str] = ..., roster: _Optional[str] = ..., sender: _Optional[str] = ..., receiver: _Optional[str] = ..., finished_steps: _Optional[int] = ..., linkage: _Optional[str] = ...) -> None: ...

class Layout(_message.Message):
    __slots__ = ("format", "columns", "padded_identifiers", "unpadded_identifiers")
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    PADDED_IDENTIFIERS_FIELD_NUMBER: _ClassVar[int]
    UNPADDED_IDENTIFIERS_FIELD_NUMBER: _ClassVar[int]
    format: str
    columns: _containers.RepeatedScalarFieldContainer[str]
    padded_identifiers: bool
    unpadded_identifiers: bool
    def __init__(self, format: _Optional[str] = ..., columns: _Optional[_Iterable[str]] = ..., padded_identifiers: _Optional[bool] = ..., unpadded_identifiers: _Optional[bool] = ...) -> None: ...

class PaillierKey(_message.Message):
    __slots__ = ("n", "h")
    N_FIELD_NUMBER: _ClassVar[int]
    H_FIELD_NUMBER: _ClassVar[int]
    n: bytes
    h: bytes
    def __init__(self, n: _Optional[bytes] = ..., h: _Optional[bytes] = ...) -> None: ...

class Names(_message.Message):
    __slots__ = ("names",)
    NAMES_FIELD_NUMBER: _ClassVar[int]
    names: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, names: _Optional[_Iterable[str]] = ...) -> None: ...

class Stance(_message.Message):
    __slots__ = ("proposed", "approved")
    PROPOSED_FIELD_NUMBER: _ClassVar[int]
    APPROVED_FIELD_NUMBER: _ClassVar[int]
    proposed: _containers.RepeatedScalarFieldContainer[str]
    approved: str
    def __init__(self, proposed: _Optional[_Iterable[str]] = ..., approved: _Optional[str] = ...) -> None: ...

class PlanDigest(_message.Message):
    __slots__ = ("arrays",)
    ARRAYS_FIELD_NUMBER: _ClassVar[int]
    arrays: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, arrays: _Optional[_Iterable[str]] = ...) -> None: ...

class Attestation(_message.Message):
    __slots__ = ("verdicts", "release", "signature")
    VERDICTS_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    SIGNATURE_FIELD_NUMBER: _ClassVar[int]
    verdicts: str
    release: str
    signature: bytes
    def __init__(self, verdicts: _Optional[str] = ..., release: _Optional[str] = ..., signature: _Optional[bytes] = ...) -> None: ...

class Commit(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
