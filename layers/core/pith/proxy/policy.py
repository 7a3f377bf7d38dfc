"""Works out what the user has asked for one request, from its headers, the proxy's flags and the service's settings."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pith.billing.facts import CacheState
from pith.billing.prices import PriceOverrides, find_prices, find_window
from pith.proxy.conversation import Conversation
from pith.results.plan import PlanOptions
from pith.results.recall import edits_by_line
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


def choose_policy(conversation: Conversation, options: ProxyOptions, stored: Mapping[str, Any]) -> Policy:
    """The header beats the session's override, which beats --results, which beats the setting.

    `stored` is the service's answer for the session, and is empty if there was none.
    """
    saved = stored.get("setting") if stored.get("isSaved") else None
    chosen = conversation.results or stored.get("results") or options.results or saved
    unchosen = ("off" if conversation.is_bound else "fold") if options.wraps and not saved else "default"
    automatic = conversation.results or options.results or (unchosen if stored else None)
    if options.wraps and conversation.is_bound and not chosen:
        return Policy(is_spared=True, automatic=automatic)
    if not stored.get("enabled"):
        return Policy(automatic=automatic)
    mode = str(chosen or ("fold" if options.wraps else stored.get("setting")))
    can_fold = mode == "fold" and bool(conversation.recall) and not conversation.is_bound
    has_strategy = conversation.strategy or options.strategy or stored.get("hasChosenStrategy")
    waits = can_fold and conversation.cache_rules.caches_output and not has_strategy
    thin = stored.get("lineNumbers") != "keep"
    return Policy(mode, thin_numbers=thin, thinking_waits=waits, automatic=automatic, is_chosen_off=mode == "off")


def terms_of(conversation: Conversation, options: ProxyOptions, policy: Policy, last: float, now: float) -> PlanOptions:
    """Give the planner's terms for a request. The session's last request was at the time `last`."""
    thin_numbers = policy.thin_numbers and not edits_by_line(conversation.body.tools)
    terms = PlanOptions("tidy", conversation.recall, may_fold=not conversation.is_bound, thin_numbers=thin_numbers)
    if policy.mode != "fold" or not conversation.is_step or conversation.is_compaction:
        return terms
    model, host, rules = conversation.model, conversation.provider.id, conversation.cache_rules
    overrides = PriceOverrides(hit=options.hit_price, miss=options.miss_price)
    prices = find_prices(model, host, context=conversation.size, overrides=overrides)
    windows = [window for window in (options.agent_window, find_window(model, host)) if window]
    return terms._replace(
        mode="fold",
        hit=prices.hit if prices else terms.hit,
        miss=(prices.write_hour if rules.cache_seconds == 3600 else prices.write) if prices else terms.miss,
        window=options.window or min(windows, default=None),
        fixed_tokens=conversation.fixed_tokens,
        expired=CacheState(at=last).has_expired(rules, now),
        look_back=rules.look_back,
    )
