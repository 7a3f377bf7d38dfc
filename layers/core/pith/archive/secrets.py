"""Recognises text that holds a secret, by what it says and by the call that gave it.

Every rule is a regular expression that JavaScript reads alike, because the harness's plugin has a copy of them. All
repeats are bounded, which keeps a search linear. No library is used, since detect-secrets is too slow for every step.
"""

import json
import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pith.schema.archive import ShortenedResult


def _words(words: str) -> str:
    """Match any of the words in lower, title or upper case. JavaScript has no flag for a part of a pattern."""
    forms = dict.fromkeys(form for word in words.split() for form in (word, word.title(), word.upper()))
    return f"(?:{'|'.join(forms)})"


_CHAR = r"""[^\s"'`]"""
_MASKS = _words("example placeholder redacted your xxxx changeme change_me change-me replace_ replace- masked")
_UNMASKED = rf"(?![\w./+-]{{0,80}}?(?:{_MASKS}|\*\*\*|\.\.\.|…|•|0{{12}}))"
# A value that stands for another: a variable, a template's slot, a path, an address or a password's hash.
_LITERAL = (
    _UNMASKED + r"(?![$%<{\[(*&=]|[~.]{0,2}/[a-z.]{2,20}/|\.{1,2}/|\w{2,10}://|[\w.:-]{0,40}\$?\{|sha\d{1,3}[:-])"
)
# These words alone, as in "access_token" or "test-secret", name a secret and are none.
_ROLES = _words("password passwd pass pwd secret token key api access client user db my new old test dummy fake mock")
_UNNAMED = rf"(?!(?:{_ROLES}[_./-]?){{1,4}}(?![\w!#$%^&*+-]|@\d))"
_BLANKS = _words("none null nil true false undefined string str number boolean required optional hidden unset empty")
_PASSWORD = rf"{_LITERAL}{_UNNAMED}(?!{_BLANKS}\b)"
# Generated text has digits among its letters, or changes case more often than a name does.
_MIXED = r"(?=[\w./+~-]{0,60}?(?:\d[A-Za-z]|[A-Za-z]\d|\d{6}|[a-z][A-Z]{1,3}[a-z][A-Z]{2})|[A-Za-z]{32})"
_RANDOM = rf"{_LITERAL}{_UNNAMED}{_MIXED}(?![a-z]{{2,20}}\d{{0,3}}[_.][a-z_]{{3}}[\w.]{{0,60}}(?![\w\"'.-]))"
_RANDOM += r"[\w./+~-]{12,200}(?![\w./+~-]{0,200}[(\[<])"

_PASSWORD_NAME = _words("password passwd passphrase secret _pass _pwd 密码")
_KINDS = _words("api access secret private signing encryption master license account auth app client service admin")
# Each is a rule of its own, because a search is several times faster when a pattern starts with a plain list of words.
_KEY_NAMES = (
    rf"{_KINDS}[_ -]?{_words('key')}(?:[_-]{_words('base data')})?",
    _words("token credentials credential _auth 密钥")
    + r"(?<!Page.oken|page.oken|Next.oken|next.oken|tion.oken)(?<!page_token)s?",
    r"_KEY(?<!PUBLIC_KEY)(?<!CACHE_KEY)(?<!GPG_KEY)",
    '"auth',
    _PASSWORD_NAME,
)
_IS = r"""["'`]?\]?(?:: ?(?:str|string|String))?[ \t]{0,30}(?::=|=>|[:=：]|\n[\s\d→|]{0,40}value:)[ \t]{0,30}"""
# Prose, a table or a call may give a value too.
_GIVES = rf"(?:{_IS}|`? (?:is:? |was |\| )?|是 ?|为 ?|\((?=[\"'])|[\"'], ?(?=[\"']))[\"'`]?"

_ENV_FILE = r"\.env(?:rc|_[a-z]{1,20})?(?![\w/])(?![\w.-]{0,30}(?:example|sample|template|dist|\.d\.ts))"

_TOKENS = (
    r"sk-(?=ant-|proj-|or-v1-|[\w-]{0,60}?[A-Za-z0-9]{16})[\w-]{20}|[0-9a-f]{32}\.[A-Za-z0-9]{16}\b(?!\.)",
    r"(?:[sr]k_(?:live|test)|whsec|gh[pousr]|hf|npm|gsk|r8|do[opr]_v1|shp(?:at|ss|ca)|lin_api|ntn|sbp|glsa)_[A-Za-z0-9]{24}",
    r"(?:github_pat_|glpat-|glrt-|GOCSPX-|dckr_pat_|sb_secret_|sntry[su]_|pypi-Ag|ya29\.|hv[sb]\.(?=\w{0,40}[A-Z]))[\w-]{20}",
    r"sq0(?:atp|csp)-[\w-]{22}|key-(?<![-.]key-)[0-9a-f]{32}\b",
    r"(?:xox[abeprs]-\d|xapp-\d|tskey-(?:auth|api|client)-|AGE-SECRET-KEY-1|PMAK-|ATATT3|lsv2_(?:pt|sk)_)[\w-]{16}",
    r"(?:xai|pplx|nvapi|tvly)-(?=[\w-]{0,40}?[A-Za-z0-9]{16})[\w-]{30}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b|LTAI[A-Za-z0-9]{16,20}\b|AKID[A-Za-z0-9]{32}\b|AIza[\w-]{35}|dapi[0-9a-f]{32}",
    r"SG\.[\w-]{22}\.[\w-]{43}|eyJ[\w-]{10,400}\.eyJ[\w-]{10}",
    r"hooks\.slack\.com/services/T\w{6,12}/B\w{6,12}/\w{20}|discord(?:app)?\.com/api/webhooks/\d{10,22}/[\w-]{40}",
)
TEXT_RULES = (
    rf"\b(?=(?:{'|'.join(_TOKENS)})){_UNMASKED}",
    r":AA(?<=\d{8}:AA)[\w-]{33}",
    r"PRIVATE KEY(?: BLOCK)?-----[^.]{0,200}?[A-Za-z0-9+/]{32}|PuTTY-User-Key-File-\d: ",
    r"-----END [A-Z ]{0,12}PRIVATE KEY(?: BLOCK)?-----(?![\"'`])",
    rf"://(?:[^\s/:@\"'`]{{0,80}}:{_LITERAL}(?!\d{{1,5}}[/?#]|{_words('password passwd pass pwd token')}@)"
    rf"[^\s@\"'`]{{3,200}}|{_UNMASKED}[A-Za-z0-9]{{24,200}})@[\w\[]",
    rf"[?&](?:sig|X-Amz-Signature|X-Goog-Signature|key)={_UNMASKED}[\w%+/-]{{32}}",
    rf"{_words('bearer')} {_RANDOM}",
    rf"{_words('authorization')}{_IS}[\"'`]?(?:Basic {_LITERAL}[A-Za-z0-9+/]{{12}}|(?:[Tt]oken )?{_RANDOM})",
    rf"{_words('cookie')}: [^\n]{{0,200}}?{_words('session sessionid sid auth')}={_RANDOM}",
    *(rf"{name}(?:_\d{{1,2}})?(?:{_GIVES}|>){_RANDOM}" for name in _KEY_NAMES),
    rf"{_words('key pass pwd')}(?<![_a-z]key|_KEY|[a-z]Key)(?: is |[:=] ?| )[\"'`]?"
    rf"(?=\w{{0,40}}[a-z][A-Z]\w{{0,40}}[a-z][A-Z])(?=\w{{0,40}}\d){_RANDOM}",
    rf"{_PASSWORD_NAME}(?:{_IS}[\"']|>){_PASSWORD}"
    r"(?:[!#-&(-;=?-~]{6,200}|(?=[A-Za-z]{1,20}[\d@!#$])[ !#-&(-;=?-~]{8,40})(?:[\"']|</)",
    # Without quotes, a password is told from a variable by the form of its line, or by its digits and signs.
    rf"(?:PASSWORD|PASSWD|PASSPHRASE|SECRET|_PASS|_PWD|SECRET_KEY|API_KEY|_TOKEN)(?:=|: ){_PASSWORD}"
    rf"(?![A-Z_]{{1,60}}\b|\d{{1,5}}\b)[^\s\"'`(\[,;]{{6,200}}(?![^\s\"'])",
    rf"(?:PASSWORD|SECRET|SECRET_KEY)(?:=| = (?=['\"]))['\"]?{_UNMASKED}(?=[\w]{{0,40}}[!#^&*(@]\w{{0,20}}[\d!#^&*@])"
    r"(?![a-z_]{3,40}\()[!#-&(-~]{8}",
    rf"(?:password|passwd)(?:=|: ){_PASSWORD}(?![\w-]{{0,40}}(?:assword|ecret|Str|_))[A-Za-z0-9-]{{6,200}}(?:\r?\n|$)",
    rf"{_PASSWORD_NAME}(?:{_IS}| is:? |是 ?|为 ?)[\"'`]?{_PASSWORD}(?=[\w-]{{0,40}}?(?:\d|[!@#$%^&*]\w))"
    r"[\w!@#$%^&*+-]{7,200}(?![^\s\"'`;&,.，。]|\.\w)",
    rf"(?:--(?:password|token|api-key)[ =]|login {_CHAR}{{1,80}}\s{{1,20}}password |IDENTIFIED BY |PASSWORD (?=')"
    r"|sshpass -p ?|mysql\w{0,5} [^\n|;]{0,100}? -p|curl [^\n|;]{0,200}?(?:-u|--user) [\"']?[\w.@-]{1,80}:)"
    rf"[\"']?{_PASSWORD}(?=[A-Za-z_-]{{0,40}}[\d!@#%^&*]){_CHAR}{{6}}",
    # A search or a diff names the file that a line comes from.
    rf"{_ENV_FILE}(?<![\w)\]]\.env)[\w.]{{0,20}}(?::(?:\d{{1,6}}:)?\w{{1,80}}=\S| <==|\n@@ )",
)

_SECRET_FILE = (
    rf"(?:(?<![\w)\]\\]){_ENV_FILE}|(?<=\w)(?<!process)(?<!meta)(?<!Deno)(?<!self)\.env(?![\w./\[(])"
    r"|\.(?:netrc|npmrc|pypirc|pgpass|git-credentials|htpasswd|my\.cnf|s3cfg|vault-token|dev\.vars|tfvars)\b(?!\.ex)"
    r"|\w\.(?:pem|p12|pfx|p8|ppk|jks|keystore|tfstate)\b|(?:/[\w.-]{1,60}|server|private|tls|master|client|ca)\.key\b"
    r"|\w\.key(?=\"|$)|\.ssh/(?!config|known_hosts|authorized_keys)[\w-]{1,60}(?![\w.-])|[ /\"]\.secrets?\b"
    r"|secrets/[\w-]{1,60}(?:\.txt)?(?![\w./-])|client_secret[\w.-]{0,100}\.json|\btokens?\.json|cat credentials\b"
    r"|\bid_(?:rsa|dsa|ecdsa|ed25519)\b(?!\.pub)|\.aws/credentials|\.docker/config\.json|\.kube/config|gh/hosts\.yml"
    r"|/etc/shadow|/run/secrets/|/environ\b|(?:/credentials|kubeconfig)(?=[\"'])"
    r"|(?:credentials?|creds|secrets?|\bauth|service[_-]?account[\w-]{0,30})\.(?:json|ya?ml|toml|ini|txt|csv)\b)"
)
CALL_RULES = (
    # These options and commands use a file without showing it.
    rf"(?<!source )(?<!env-file[ =])(?<!exclude[ =])(?<![;&\"] \. ){_SECRET_FILE}",
    r"(?:get|read)[_-]?(?:secret|credential|password)|kubectl [^\n|;]{0,80}?get secrets? [^\n|;]{0,80}?-o"
    r"|--with-decryption|vault (?:kv get|read)|gh auth token|print-access-token|get-login-password|\bop read"
    r"|find-generic-password",
)
# What would hide a secret from the rules: colour codes, and the escapes of JSON inside JSON.
CLEANING = (
    (r"(?:\x1b|\\u001b)\[[0-9;]{0,20}[mK]", ""),
    (r"\\{1,8}[nrt]", "\n"),
    (r"\\{1,8}(?=[\"/])", ""),
    (r"\\\\?(?=\.)", "/"),
)


@cache
def _compiled(rules: tuple[str, ...]) -> list[re.Pattern[str]]:
    """Compile on first use, which a recall never reaches."""
    return [re.compile(rule, re.ASCII) for rule in rules]


def holds_secret(text: str, tool: str | None = None, arguments: object = None, patterns: Sequence[str] = ()) -> bool:
    """Say whether a text must go to the model as it is, and nowhere else.

    `tool` and `arguments` are the call that gave the text, if one did. A secret in the arguments counts too, since a
    note quotes them. `patterns` are the user's own regular expressions, from the setting secretPatterns.
    """
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False, default=str) if arguments else ""
    call = f"{tool or ''} {arguments}"
    if any(re.search(pattern, part, re.MULTILINE) for pattern in patterns for part in (text, call)):
        return True
    for escape, plain in CLEANING:
        text, call = re.sub(escape, plain, text), re.sub(escape, plain, call)
    checks = ((CALL_RULES, call), (TEXT_RULES, call), (TEXT_RULES, text))
    return any(rule.search(part) for rules, part in checks for rule in _compiled(rules))


def is_secret(result: "ShortenedResult", patterns: list[str]) -> bool:
    """Check all that would end up in the archive. What the shorter text shares with the original is checked once."""
    known = set(result.original.split("\n"))
    added = (line for line in result.sent.split("\n") if line not in known)
    return holds_secret("\n".join([result.original, *added]), result.tool, result.arguments, patterns)
