"""Works out what a command line does, from the programs that start its pipelines."""

import re
from collections.abc import Iterator
from typing import Literal

# file: shows the text of a file or a diff. page: shows what was fetched from the web. search: shows matches or names.
# output: shows what a program printed. edit: changes a file. recall: fetches an original.
# instructions: loads a skill or rules, or gives the user's answer. other: prose, or anything in doubt.
Kind = Literal["file", "page", "search", "output", "edit", "recall", "instructions", "other"]


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


SHELLS = words("sh bash zsh dash fish pwsh powershell powershell.exe cmd cmd.exe wsl busybox")
_READERS = words(
    "cat sed head tail nl bat batcat less more awk gawk tac cut type gc get-content od xxd hexdump jq yq zcat "
    "pr fold expand column paste strings dd perl diff colordiff"
)
_FETCHERS = words("curl wget")
_SEARCHERS = words("grep egrep fgrep rg ag ack findstr select-string find fd ls dir tree get-childitem gci")
_VERSION_CONTROL = words("git hg svn jj gh")
_SHOWS_FILES = words("diff show blame annotate cat cat-file format-patch -p --patch")
_LISTS_FILES = words("grep ls-files ls-tree status")
# Programs that run the command that follows them.
_WRAPPERS = words("sudo env time timeout nice xargs command exec do then else if while ssh docker podman kubectl rtk")

_WORD = re.compile(r"\|\||&&|\d?>&\d|[|;&\n(){}`]|[^\s|;&(){}`'\"]+")
_QUOTED = re.compile(r"'[^'\n]*+'|\"[^\"\n]*+\"")
_FILE_NAME = re.compile(r"(?<![\w@+.-])[\w@+.-]++")
_EXTENSION = re.compile(r"\.[A-Za-z][A-Za-z0-9]{0,9}\Z")
_RECALLS = re.compile(r"\bpith(?:\.exe)?[\"']?\s++(?:--?[\w-]++[ =](?:(?!recall\b)\S++\s++)?){,4}(?:recall|original)\b")
_READS_IN_CODE = re.compile(r"\bopen\(|read_text|readFile|File\.read|ReadAll|getsource|\$\(<")
_EDITS = re.compile(r"\bapply_?patch\b")
_NUMBERS_LINES = re.compile(r"\b(?:nl|cat -n)\s")
# A command that prints one run of a file's lines and nothing else.
_PLAIN_READ = re.compile(
    r"(?:\w*sh -l?c )?(?:cd \S++ && )?"
    r"(?:cat|head(?: -n? ?\d++)?|tail -n ?\+(\d{1,7})|sed -n ['\"]?(\d{1,7}),[\d$]++p['\"]?)"
    r" ['\"]?([^\s|;&*?<>'\"-][^\s|;&*?<>'\"]*+)['\"]?(?: \| head(?: -n? ?\d++)?)?"
)


def command_kind(command: str) -> Kind:
    """Classify a command line. `make | tail` is output, and `tail log` is a read."""
    if _RECALLS.search(command):
        return "recall"
    if _EDITS.search(command):
        return "edit"
    kinds = {_program_kind(source) for source in _sources(command)}
    if "file" in kinds or _READS_IN_CODE.search(command):
        return "file"
    return "search" if "search" in kinds else "page" if "page" in kinds else "output"


def named_files(command: str) -> frozenset[str]:
    """Find the files that a command names: words with an extension, or else what it reads, as in `cat Makefile`."""
    names = (word.rstrip(".").lower() for word in _FILE_NAME.findall(command) if "." in word)
    named = frozenset(filter(has_extension, names))
    return named or frozenset(source[-1] for source in _sources(command) if source[0] in _READERS and len(source) > 1)


def numbers_lines(command: str) -> bool:
    """Say whether a command puts a number before each line of a file."""
    return bool(_NUMBERS_LINES.search(command))


def plain_read(command: str) -> tuple[str, int] | None:
    """Give the path and the first line of a command that only prints a part of one file."""
    match = _PLAIN_READ.fullmatch(command.strip())
    return (match[3], int(match[1] or match[2] or 1)) if match else None


def has_extension(word: str) -> bool:
    return bool(_EXTENSION.search(word[-11:]))


def last_part(path: str) -> str:
    return path.strip().replace("\\", "/").rpartition("/")[2].lower()


def _sources(command: str) -> Iterator[list[str]]:
    """Give the words of each command that does not merely filter a pipe."""
    source: list[str] = []
    is_piped = False
    # A bar inside quotes is part of a pattern. Other separators may be those of a nested shell.
    plain = _QUOTED.sub(lambda quoted: quoted[0].replace("|", " "), command)
    for word in [*_WORD.findall(plain), ";"]:
        if word[0] not in "|;&\n(){}`":
            source.append(last_part(word))
            continue
        if source and (not is_piped or source[0] == "xargs"):
            yield source
        source, is_piped = [], word == "|"


def _program_kind(source: list[str]) -> Kind:
    source = [word for word in source if "=" not in word] or [""]
    is_wrapped = source[0] in _WRAPPERS or source[0] in SHELLS or "-exec" in source
    programs = set(source if is_wrapped else source[:1])
    if programs & _READERS or source[:2] == ["rtk", "read"]:
        # `cat > file` and `sed -i` write, and show nothing.
        writes = (source[0] == "cat" and any(word[:2] == "<<" for word in source)) or source[:2] == ["sed", "-i"]
        return "output" if writes else "file"
    if programs & _VERSION_CONTROL and _SHOWS_FILES.intersection(source):
        return "file"
    if programs & _SEARCHERS or (programs & _VERSION_CONTROL and _LISTS_FILES.intersection(source)):
        return "search"
    return "page" if programs & _FETCHERS else "output"
