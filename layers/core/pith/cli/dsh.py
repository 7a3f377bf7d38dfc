"""The `pith dsh` commands, which install and remove the plugin for the DeepSeek Harness."""

import json
import re
import sys
from typing import Annotated

import typer

from pith.base.environment import Environment
from pith.cli.common import connect, note, print_json
from pith.dsh.options import options_file, save_options
from pith.dsh.profile import Profile, plugin_source, profiles_with_plugin

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="""Set up the plugin for the DeepSeek Harness, whose home is DSH_HOME or else ~/.dsh.

    \b
    Examples:
      pith dsh install
      PITH_URL=https://… PITH_TOKEN=… pith dsh install --profile headless
      pith dsh install --provider deepseek-official --model deepseek-v4-flash
      pith dsh uninstall
    """,
)

ProfileName = Annotated[str, typer.Option(metavar="NAME", help="The harness's profile.")]

_PREDECESSORS = re.compile("iot-thinking|entry-shaper|where-am-i|simulated-life")


@app.command()
def install(
    profile: ProfileName = "web",
    recall: Annotated[
        bool | None, typer.Option("--recall/--no-recall", help="Give the agent the tool recall_thinking.")
    ] = None,
    provider: Annotated[
        str | None, typer.Option(metavar="ID", help="The harness's provider of --model. '' is the session's own.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="ID", help="The model for strategies that need one. '' is the session's own.")
    ] = None,
) -> None:
    """Install or update the plugin. It needs no pnpm and no network.

    The options, PITH_URL, PITH_TOKEN and PITH_HOME are saved for the plugin in all profiles. What was saved before
    stays unless they replace it. With no URL, the plugin finds pith serve by itself.
    """
    target = Profile(profile)
    environment = Environment.load()
    if environment.url:
        connect().close()  # This refuses a URL or a token that cannot be used.
    options = save_options(environment, recall=recall, provider=provider, model=model)
    target.add_plugin()
    note(f"Installed the plugin in {target.folder}.")
    note(f"It calls {options['url']}." if "url" in options else "It calls this machine's service: run pith serve.")
    if options.get("model"):
        note(f"Its rewriter is {options['model']} on {options.get('provider') or 'the provider of each session'}.")
    note("Restart the harness. To check the plugin, send a message and then type /iot test.")
    for bundle in filter(_PREDECESSORS.search, map(str, target.bundles)):
        note(f"{bundle} does part of the same work. Remove it with: dsh plugin --profile {profile} remove {bundle}")


@app.command()
def uninstall(profile: ProfileName = "web") -> None:
    """Remove the plugin, and with the last profile the saved URL and token. Sessions and originals stay."""
    target = Profile(profile)
    removed = target.remove_plugin()
    if not (others := profiles_with_plugin()):
        options_file().unlink(missing_ok=True)
    note(f"Removed the plugin from {target.folder}." if removed else f"{target.folder} does not have the plugin.")
    if others:
        note(f"It is still in these profiles: {', '.join(others)}.")


@app.command()
def path() -> None:
    """Print the plugin's folder, for dsh plugin add."""
    print(plugin_source())


@app.command(hidden=True)
def compact() -> None:
    """Plan a compaction for the plugin, which gives its request as JSON on standard input."""
    from pith.agents.extension.hooks import Hooks
    from pith.agents.extension.requests import CompactRequest
    from pith.session.options import ProxyOptions

    request = CompactRequest.model_validate(json.load(sys.stdin.buffer))
    with connect() as client:
        print_json(Hooks(client, ProxyOptions(), set()).compact(request))
