"""The estimates against a simulated provider that is sent both the shortened and the unshortened session."""

import random

import pytest

from pith.billing.facts import CacheState, Prefix, TokenRow, measure
from pith.billing.model import compare, estimate_usage
from pith.schema.providers import cache_rules
from pith.schema.usage import ProviderUsage, TokenFacts

DEEPSEEK, ANTHROPIC = cache_rules("deepseek", ""), cache_rules("anthropic", "")


class Provider:
    """Caches the longest run of whole messages. It counts `scale` tokens for each of the client's."""

    def __init__(self, rules, scale=1):
        self.rules, self.scale, self.seen = rules, scale, set()

    def answer(self, messages, answer):
        prefixes = [tuple(messages[: end + 1]) for end in range(len(messages))]
        cached = sum(prefix[-1][1] for prefix in prefixes if prefix in self.seen)
        self.seen.update(prefixes, [(*messages, answer)] if self.rules.caches_output else [])
        size, cached = (round(count * self.scale) for count in (sum(size for _, size in messages), cached))
        return ProviderUsage(input=size, cached=cached, output=answer[1])


def session(seed, name="main"):
    """Yield each request's rows and its answer. Thinking and results are shortened, and now and then folded."""
    dice, rows = random.Random(seed), [TokenRow(f"{name} prompt", 3000, 3000)]
    for step in range(30):
        answer, result = dice.randint(100, 900), dice.randint(100, 4000)
        yield list(rows), (f"{name} answer {step}", answer)
        if step % 9 == 8:
            rows[:-4] = [row if row.is_answer or not at else row._replace(sent=20) for at, row in enumerate(rows[:-4])]
        rows.append(TokenRow(f"{name} answer {step}", dice.choice([answer, answer // 2]), answer, is_answer=True))
        rows.append(TokenRow(f"{name} result {step}", dice.choice([result, result // 3]), result))


def both_ways(requests, rules, scale=1, dry_run=False, evict_at=()):
    """Yield the estimate, the facts, and what the provider reported for the shortened and unshortened request."""
    providers, state = (Provider(rules, scale), Provider(rules, scale)), CacheState()
    for step, (rows, answer) in enumerate(requests):
        for provider in providers if step in evict_at else ():
            provider.seen.clear()
        shortened = providers[0].answer([(row.key, row.sent) for row in rows], answer)
        unshortened = providers[1].answer([(row.key, row.unshortened) for row in rows], answer)
        usage = unshortened if dry_run else shortened
        facts = measure(Prefix().extended(rows), state, usage=usage)
        state = CacheState.model_validate_json(state.model_dump_json())
        yield compare(usage, facts, rules, dry_run=dry_run), facts, shortened, unshortened


@pytest.mark.parametrize("rules", [DEEPSEEK, ANTHROPIC], ids=lambda rules: rules.id)
@pytest.mark.parametrize("dry_run", [False, True])
@pytest.mark.parametrize("scale", [1, 0.8, 1.3])
def test_the_estimate_is_what_the_provider_would_have_reported(rules, dry_run, scale):
    steps = list(both_ways(session(1), rules, scale, dry_run, evict_at=(5, 22)))
    assert sum(facts.moved for _, facts, _, _ in steps) == 3
    for estimate, _, shortened, unshortened in steps:
        assert dict(estimate.shortened) == pytest.approx(dict(shortened), abs=3)
        assert dict(estimate.unshortened) == pytest.approx(dict(unshortened), abs=3)


def test_a_subagent_in_the_same_session_does_not_disturb_the_estimate():
    mixed = [request for pair in zip(session(2), session(3, "side"), strict=True) for request in pair]
    for estimate, _, _, unshortened in both_ways(mixed, DEEPSEEK):
        assert estimate.unshortened == unshortened


@pytest.mark.parametrize("rules", [DEEPSEEK, ANTHROPIC], ids=lambda rules: rules.id)
def test_usage_is_estimated_where_none_is_reported(rules):
    for _, facts, shortened, _ in both_ways(session(4), rules):
        estimate = estimate_usage(facts, shortened.output, rules)
        assert (estimate.input, estimate.cached) == (shortened.input, shortened.cached)


def test_a_fold_loses_no_cache_where_there_is_none():
    for estimate, *_ in both_ways(session(5), ANTHROPIC, evict_at=range(30)):
        assert (estimate.unshortened.cached, estimate.effect.cache_lost) == (0, 0)


def test_a_fold_after_the_cache_expired_loses_nothing():
    rows = [TokenRow("result", 900, 900), TokenRow("answer", 50, 50, is_answer=True)]
    state = CacheState()
    measure(Prefix().extended(rows), state, usage=ProviderUsage(input=950, written=950))
    rows[0], usage = rows[0]._replace(sent=30), ProviderUsage(input=80, written=80)
    for now, cached in ((1200, 950), (1400, 0)):
        expired = ANTHROPIC.has_expired(1000, now)
        facts = measure(Prefix().extended(rows), state.model_copy(deep=True), expired=expired, usage=usage)
        expected = ProviderUsage(input=950, cached=cached, written=950 - cached)
        assert compare(usage, facts, ANTHROPIC).unshortened == expected


def test_a_recall_is_charged_to_pith():
    history = [TokenRow("prompt", 1000, 1000), TokenRow("call", 50, 50, True), TokenRow("log", 100, 2000)]
    recall = [TokenRow("recall", 30, 30, True, True), TokenRow("page", 700, 700, False, True)]
    after = [TokenRow("edit", 200, 200, True), TokenRow("done", 10, 10)]
    provider, state, totals = Provider(ANTHROPIC), CacheState(), []
    for rows, output in ((history, 30), (history + recall, 200), (history + recall + after, 5)):
        usage = provider.answer([(row.key, row.sent) for row in rows], ("", output))
        facts = measure(Prefix().extended(rows), state, usage=usage).model_copy(update={"recall_answer": output == 30})
        totals.append(compare(usage, facts, ANTHROPIC).unshortened)
    # Without Pith there are two requests: the history, answered by the edit, and then the edit's result.
    assert [(one.input, one.cached, one.output) for one in totals] == [(3050, 0, 0), (0, 0, 200), (3260, 3050, 5)]


def test_an_image_does_not_inflate_the_saving():
    both = compare(ProviderUsage(input=50_000), TokenFacts(sent=1000, results_removed=1000), ANTHROPIC)
    assert both.unshortened.input == 51_400
