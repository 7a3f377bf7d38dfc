"""Completes labelled nodes with the sentences that they leave out, word for word."""

from pith.thinking.model import nodes
from pith.thinking.model.answers import Completion
from pith.thinking.model.coverage import Coverage, size
from pith.thinking.model.nodes import Node
from pith.thinking.strategies import Strategy


def complete(coverage: Coverage, written: list[Node], strategy: Strategy, *, chinese: bool) -> Completion | None:
    """Add what distill keeps and the nodes skip. Return None where that would be most of the result, or of distill's.

    Nodes that hold nothing of the thinking go, and so does the weakest where the added sentences need its place.
    """
    shares = {node: coverage.share([node.text]) for node in written}
    best = sorted(shares, key=shares.__getitem__, reverse=True)[: strategy.max_nodes - 1]
    nothing = coverage.share([])
    kept = [node for node, share in shares.items() if node in best and share > nothing]
    own = [node.text for node in kept]
    lacking = coverage.lacking(own)
    if not kept or size(lacking.values()) > min(size(own), size(coverage.distilled.values()) / 2):
        return None
    added = _as_nodes(coverage, lacking, strategy, room=strategy.max_nodes - len(kept))
    return Completion(nodes.render(kept + added, chinese=chinese), "\n".join(lacking.values()))


def _as_nodes(coverage: Coverage, lacking: dict[int, str], strategy: Strategy, room: int) -> list[Node]:
    """Put the added sentences into one node, or into two if there is room for the rejected routes to have their own."""
    outline = coverage.outline
    rejected = set(outline.together(number for number in lacking if outline.sentences[number].rejection))
    # A sentence stays in one node with those that it cannot be read without.
    rest = [number for number in lacking if number not in rejected]
    if room < 2 or not rejected.isdisjoint(outline.together(rest)):
        rejected = set()
    groups: dict[str, list[str]] = {}
    for number, text in lacking.items():
        label = "rejected" if number in rejected else strategy.folds.get("fact", "fact")
        groups.setdefault(label, []).append(text)
    return [Node(label, "\n".join(texts)) for label, texts in groups.items()]
