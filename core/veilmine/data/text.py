"""Bytes on disk to UTF-8 text, and back."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from veilmine.errors import InputError
from veilmine.files import write_private

_LONE_RETURN = re.compile(rb"\r(?!\n)")


def refusal(cause: str, detail: str = "") -> InputError:
    """`cause` names the cause and the remedy, and may leave the site. `detail` stays here."""
    return InputError(f"{detail} {cause}".strip(), public=cause)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Says which file an error is about, to the person at this machine only."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(f"{path}:"):
            raise
        raise InputError(f"{path}: {error}", public=error.public) from None


def load(path: Path) -> bytes:
    try:
        data = path.read_bytes()
        return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise refusal("The gzip file is damaged or cut short. Copy it again.", f"{path}:") from None
    except OSError as error:
        raise refusal(
            "The file cannot be read. Check its path and permissions.", f"{path}: {error.strerror}."
        ) from None


def to_utf8(data: bytes, encoding: str) -> bytes:
    """The same text in UTF-8, with no byte-order mark, and every line ending in a line feed."""
    advice = "Give its encoding with --encoding, such as cp1252 or utf-16, or save it as UTF-8."
    try:
        if codecs.lookup(encoding).name != "utf-8" or not data.isascii():
            data = data.decode(encoding).encode().removeprefix(codecs.BOM_UTF8)
    except LookupError:
        raise refusal(f"--encoding {encoding} is not a known encoding. Try cp1252 or utf-16.") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise refusal(f"The file is not {encoding} text. {advice}", f"Line {line}:") from None
    if b"\0" in data:
        raise refusal(f"The file is not {encoding} text: it holds NUL bytes. {advice}")
    if b"\r" in data and _LONE_RETURN.search(data):
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data if not data or data.endswith(b"\n") else data + b"\n"


def save(path: Path, data: bytes, *, zipped: bool) -> None:
    """Writes a file that only its owner can read. The same data gives the same bytes."""
    write_private(path, gzip.compress(data, compresslevel=3, mtime=0) if zipped else data)


def encode(text: str, encoding: str) -> bytes:
    try:
        return text.encode(encoding)
    except UnicodeError:
        raise refusal(f"A label cannot be written in {encoding}. Save the data as UTF-8.") from None


def plain_name(name: str) -> str:
    """A file's name in lower case, without `.gz`."""
    return name.lower().removesuffix(".gz")


def is_zipped(name: str) -> bool:
    return name.lower().endswith(".gz")


def extra(module: str, name: str) -> Any:
    """Imports a library that only some sources and methods need."""
    try:
        return import_module(module)
    except ImportError:
        raise refusal(f"This needs {module}. Install it: pip install 'veilmine[{name}]'") from None
