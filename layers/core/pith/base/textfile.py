"""Reads text files in the encodings that people save them in."""

from pathlib import Path

from pith.base.errors import PithError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "utf_16_le", "utf_16_be", "gb18030"]


def read_text(path: Path) -> str:
    """Read and decode a file. Raises PithError, naming the file, where it cannot be read."""
    try:
        return decode(path.read_bytes(), str(path))
    except OSError as error:
        raise PithError("unreadable-file", f"{path}: {error.strerror}") from None


def decode(data: bytes, name: str) -> str:
    """Decode UTF-8, UTF-16, UTF-32 or GB18030, drop the byte-order mark, and turn line ends into LF."""
    from charset_normalizer import from_bytes

    if (text := from_bytes(data, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()) is None:
        raise PithError("unreadable-file", f"{name}: not UTF-8, UTF-16 or GB18030 text; save it as UTF-8")
    return str(text).lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
