"""One study's folder, where the running node and its operator's commands meet."""

import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from veilmine.errors import MemberError
from veilmine.files import write_private
from veilmine.study.stored import StoredSteps, load_value, private_folder, save_value

POLL_SECONDS = 0.3


@dataclass(frozen=True)
class Question:
    """Something for the operator to approve. The code is its hash, so an approval fits nothing else."""

    subject: str
    code: str
    details: list[list[str]]
    roster: str


@dataclass(frozen=True)
class Decision:
    approved: bool
    roster: str
    allow_similar: bool = False


@dataclass(frozen=True)
class Desk:
    path: Path

    @property
    def study(self) -> str:
        return self.path.name

    @property
    def study_file(self) -> Path:
        return self.path / "study.toml"

    @property
    def rules_file(self) -> Path:
        return self.path / "rules.txt"

    @property
    def sensitive_file(self) -> Path:
        return self.path / "sensitive.txt"

    @property
    def answered(self) -> bool:
        return (self.path / "decisions").exists()

    @property
    def staged(self) -> Path:
        return self.path / "awaiting-approval"

    @property
    def release(self) -> Path:
        return self.path / "release"

    def stage(self, name: str) -> Path:
        return private_folder(self.staged) / name

    def discard_staged(self) -> None:
        shutil.rmtree(self.staged, ignore_errors=True)

    def steps(self) -> StoredSteps:
        return StoredSteps(self.path / "steps")

    def open(self, text: str) -> None:
        private_folder(self.path)
        write_private(self.study_file, text)

    def get(self, name: str, default: Any = None) -> Any:
        return load_value(self.path / f"{name}.json", default)

    def put(self, name: str, value: object) -> None:
        if self.get(name) != value:
            save_value(self.path / f"{name}.json", value)

    def check_same(self, name: str, value: object, complaint: str) -> None:
        if self.get(name, value) != value:
            raise MemberError.for_all(
                f"{complaint} since this study began, so it cannot resume. Start a new study."
            )

    def pin(self, name: str, value: object, complaint: str) -> None:
        """Records what must stay the same when the study resumes, and refuses if it did not."""
        self.check_same(name, value, complaint)
        self.put(name, value)

    def question(self) -> Question | None:
        """The latest one, answered or not."""
        stored = self.get("question")
        return Question(**stored) if stored else None

    def decide(self, code: str, decision: Decision) -> None:
        self.put(f"decisions/{code}", asdict(decision))

    def decision(self, question: Question) -> Decision | None:
        """An answer holds only under the roster that the operator saw."""
        stored = self.get(f"decisions/{question.code}")
        return Decision(**stored) if stored and stored["roster"] == question.roster else None

    def approved(self, question: Question) -> Decision | None:
        """The approval, or None while there is no answer. Raises on a refusal."""
        decision = self.decision(question)
        if decision and not decision.approved:
            raise MemberError.for_all(f"The operator refused the {question.subject}.")
        return decision

    def ask(self, question: Question) -> Decision | None:
        """As `approved`, and puts the question where the operator's commands find it."""
        self.put("question", asdict(question))
        return self.approved(question)
