"""Works out what the user has asked for one request, from its headers, the proxy's flags and the service's settings."""

import time
from typing import NamedTuple

from pith.billing.prices import PriceOverrides, find_prices, find_window
from pith.proxy.conversation import Conversation
from pith.results.plan import PlanOptions
from pith.results.recall import edits_by_line
from pith.schema.archive import SessionSettings
from pith.session.options import ProxyOptions


class Policy(NamedTuple):
    """`mode` is what to do with tool results. `is_spared` says that nothing may change, because the model is bound."""

    mode: str = "off"
    is_spared: bool = False
    thin_numbers: bool = True
    # Whether thinking is shortened only at a fold, since the provider has it in its cache until then.
    thinking_waits: bool = False
    # The mode without the session's override, or "default" where the setting decides. It is None while unknown.
    automatic: str | None = None
    # Whether `mode` is off by choice, and not because Pith is switched off or the service gave no answer.
    is_chosen_off: bool = False


def choose_policy(conversation: Conversation, options: ProxyOptions, stored: SessionSettings | None) -> Policy:
    """The header beats the session's override, which beats --results, which beats the setting.

    `stored` is the service's answer for the session, if there was one.
    """
    saved = stored.setting if stored and stored.is_saved else None
    chosen = conversation.results or (stored and stored.results) or options.results or saved
    unchosen = ("off" if conversation.is_bound else "fold") if options.wraps and not saved else "default"
    automatic = conversation.results or options.results or (unchosen if stored else None)
    if conversation.is_in_agent or (options.wraps and conversation.is_bound and not chosen):
        return Policy(is_spared=True, automatic=automatic)
    if not (stored and stored.enabled):
        return Policy(automatic=automatic)
    mode = chosen or ("fold" if options.wraps else stored.setting)
    can_fold = mode == "fold" and bool(conversation.recall) and not conversation.is_bound
    has_strategy = conversation.strategy or options.strategy or stored.has_chosen_strategy
    waits = can_fold and conversation.cache_rules.caches_output and not has_strategy
    thin = stored.line_numbers != "keep"
    return Policy(mode, thin_numbers=thin, thinking_waits=waits, automatic=automatic, is_chosen_off=mode == "off")


def plan_options(conversation: Conversation, options: ProxyOptions, policy: Policy, last: float) -> PlanOptions:
    """Tell the planner about a request. The session's last request was at the time `last`."""
    thin_numbers = policy.thin_numbers and not edits_by_line(conversation.body.tools)
    tidy = PlanOptions("tidy", conversation.recall, may_fold=not conversation.is_bound, thin_numbers=thin_numbers)
    if policy.mode != "fold" or not conversation.is_step or conversation.is_compaction:
        return tidy
    model, host, rules = conversation.model, conversation.provider.id, conversation.cache_rules
    overrides = PriceOverrides(hit=options.hit_price, miss=options.miss_price)
    prices = find_prices(model, host, context=conversation.size, overrides=overrides)
    windows = [window for window in (options.agent_window, find_window(model, host)) if window]
    return tidy.priced(prices, for_an_hour=rules.cache_seconds == 3600)._replace(
        mode="fold",
        window=options.window or min(windows, default=None),
        fixed_tokens=conversation.fixed_tokens,
        expired=rules.has_expired(last, time.time()),
        look_back=rules.look_back,
    )
