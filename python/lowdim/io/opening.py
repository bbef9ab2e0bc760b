"""A file's bytes or text, and one way to say that they are damaged."""

import bz2
import codecs
import gzip
import lzma
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import chardet

_STRETCH, _LEAST_CONFIDENCE = 2**16, 0.03
# What spreadsheets save. With fewer to choose from, a few accents are less often taken for another script.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS += [f"cp{page}" for page in (932, 949, *range(1250, 1257))] + ["gb18030", "big5hkscs"]
_DECOMPRESSORS = {".gz": gzip.decompress, ".bz2": bz2.decompress, ".xz": lzma.decompress}


def ending(path: Path) -> str:
    """The ending that names the format, inside any compression."""
    return (Path(path.stem) if path.suffix.lower() in _DECOMPRESSORS else path).suffix.lower()


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """Surrounds a call to another library's parser. Each fails in many ways of its own, and all mean the same."""
    try:
        yield
    except ImportError, PermissionError:
        raise
    except MemoryError as error:
        raise MemoryError(f"{path.name} is damaged, or is too large for the memory: {error}") from error
    except Exception as error:
        raise ValueError(f"{path.name} is damaged, or is not a {path.suffix or 'text'} file: {error}") from error


def read_bytes(path: Path) -> bytes:
    suffix = path.suffix.lower()
    with parsing(path):
        if suffix != ".zip":
            return _DECOMPRESSORS.get(suffix, bytes)(path.read_bytes())
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
            if len(names) == 1:
                return archive.read(names[0])
    raise ValueError(f"The archive holds {len(names)} files. Unpack the one to read.")


def _telling_part(content: bytes) -> bytes:
    """What shows a large file's encoding: the first stretch of whole lines that is not ASCII."""
    start = 0
    while len(content) > _STRETCH and b"\0" not in content[:100] and start < len(content):
        end = content.find(b"\n", start + _STRETCH) + 1 or len(content)
        if not (stretch := content[start:end]).isascii():
            return stretch
        start = end
    return b"ASCII" if start else content


def read_utf8(path: Path, encoding: str | None, notes: list[str]) -> bytes:
    content = read_bytes(path)
    if encoding is None:
        guess = chardet.detect(_telling_part(content), include_encodings=_ENCODINGS, compat_names=False)
        if guess["encoding"] is None:
            raise ValueError("The file is not text in any known encoding. If it is, name its encoding.")
        if guess["encoding"] not in ("ascii", "utf-8", "utf-8-sig"):
            # A lone £ or ñ tells of no language, and is most often Western.
            encoding = guess["encoding"] if guess["confidence"] > _LEAST_CONFIDENCE else "cp1252"
            notes += [] if encoding.startswith("utf") else [f"The text was decoded as {encoding} (--encoding)."]
    try:
        content = content if encoding is None else content.decode(encoding).encode()
    except (LookupError, UnicodeError) as error:
        raise ValueError(f"{path.name} cannot be read with the encoding {encoding!r}: {error}.") from None
    return content.removeprefix(codecs.BOM_UTF8).rstrip(b"\x1a\x00")
