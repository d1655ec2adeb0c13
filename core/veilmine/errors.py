"""The failures that a user can meet. Each has one plain message and an exit code."""

from typing import ClassVar, Self


class VeilmineError(Exception):
    """The message is for the person at this machine, and may quote local data.

    Only `public` ever leaves a site: a fixed text with no value, identifier or count in it.
    """

    exit_code: ClassVar[int] = 1

    def __init__(self, message: str, *, public: str | None = None) -> None:
        super().__init__(message)
        self.public = public

    @classmethod
    def for_all(cls, message: str) -> Self:
        """A failure whose whole message every member may read."""
        return cls(message, public=message)


class InputError(VeilmineError):
    """A file, flag or rule is wrong."""

    exit_code = 2


class NotHiddenError(VeilmineError):
    """A sensitive rule can still be mined, so nothing is released."""

    exit_code = 3


class MemberError(VeilmineError):
    """A member refused, broke the protocol or could not be reached."""

    exit_code = 4


class LimitError(VeilmineError):
    """A stated limit was passed."""

    exit_code = 5
