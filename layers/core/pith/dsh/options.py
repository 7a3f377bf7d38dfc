"""The options that `pith dsh install` saves for the plugin, for all profiles of the DeepSeek Harness."""

import sys
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pith.base.environment import Environment
from pith.base.errors import PithError
from pith.base.files import write_private
from pith.base.model import dump_json, load_json
from pith.base.textfile import read_text
from pith.client import is_loopback
from pith.dsh.profile import dsh_home


def options_file() -> Path:
    """Give the file's path. It is outside the profile's config, where a user's row replaces all options at once."""
    return dsh_home() / "plugin-data" / "pith" / "config.json"


def read_options() -> dict[str, Any]:
    """Read the saved options. An unreadable file is an error and is never replaced, since it may hold a token."""
    file = options_file()
    if not file.exists():
        return {"v": 1}
    try:
        saved = load_json(read_text(file))
    except ValueError as error:
        raise PithError("invalid-json", f"{file}: not valid JSON: {error}; fix it or delete it") from None
    if not isinstance(saved, dict) or saved.get("v") != 1:
        raise PithError("unknown-format", f'{file}: this Pith reads an object with "v": 1; fix it or delete it')
    return saved


def save_options(
    environment: Environment, *, recall: bool | None, provider: str | None, model: str | None
) -> dict[str, Any]:
    """Merge the environment's service and the given options into the saved ones, and return them all."""
    options = read_options() | {"python": sys.executable} | ({} if recall is None else {"recall": recall})
    _choose_service(options, environment)
    _choose_route(options, provider, model)
    write_private(options_file(), dump_json(options, indent=2) + b"\n")
    return options


def _choose_service(options: dict[str, Any], environment: Environment) -> None:
    if environment.url and environment.url != options.get("url"):
        options.pop("token", None)  # it belongs to another service
    given = {"url": environment.url, "token": environment.token}
    options |= {name: value for name, value in given.items() if value}
    if environment.chosen_home or "home" not in options:
        options["home"] = str(environment.home)
    if environment.url and "token" not in options and not is_loopback(urlsplit(environment.url).hostname or ""):
        raise PithError("no-token", f"PITH_TOKEN: set it to the token of {environment.url}")


def _choose_route(options: dict[str, Any], provider: str | None, model: str | None) -> None:
    """Set the rewriter's provider and model. Clearing the model clears the provider too, which needs one."""
    if model is not None and not model.strip() and provider is None:
        provider = ""
    for name, value in {"provider": provider, "model": model}.items():
        if value is not None:
            options[name] = value.strip()
            if not options[name]:
                del options[name]
    if options.get("provider") and not options.get("model"):
        raise PithError("invalid-request", f"--model: name the model to use on {options['provider']}")
