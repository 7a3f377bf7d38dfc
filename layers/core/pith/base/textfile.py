"""Reads text files in the encodings that people save them in."""

import json
from pathlib import Path

from pith.base.errors import PithError


def read_text(path: Path) -> str:
    """Read and decode a file. Raises PithError, naming the file, where it cannot be read."""
    try:
        return decode(path.read_bytes(), str(path))
    except OSError as error:
        raise PithError("unreadable-file", f"{path}: {error.strerror}") from None


def decode(data: bytes, name: str) -> str:
    """Decode UTF-8, UTF-16, UTF-32 or GB18030, drop the byte-order mark, and turn line ends into LF."""
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        # This library is not asked about UTF-8, since it misreads about one valid text in a hundred.
        from charset_normalizer import from_bytes

        encodings = ["utf_16_le", "utf_16_be"] if b"\0" in data else ["gb18030"]
        if not (text := str(from_bytes(data, cp_isolation=encodings).best() or "")):
            raise PithError("unreadable-file", f"{name}: not UTF-8, UTF-16 or GB18030 text; save it as UTF-8") from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
