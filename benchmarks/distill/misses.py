"""Sorts the key facts that distill loses by cause."""

from benchmarks.distill.corpus import Block
from pith.thinking.distill.clauses import clauses
from pith.thinking.distill.worth import Scorer

# Under this chance, the trees have not recognised a clause as a key fact.
RECOGNISED = 0.15
LONG_CLAUSE = 120


def cause(block: Block, quotes: list[str], result: str, model: Scorer) -> str:
    """Why a fact that is stated in these quotes is not in the result. The first cause that applies is given."""
    text = block["text"]
    found = clauses(text)
    chances = model.chances(text, found)
    spans = [(text.find(quote), text.find(quote) + len(quote)) for quote in quotes]
    holding = [i for i, clause in enumerate(found) if any(clause.start < b and a < clause.end for a, b in spans)]
    if any(text[found[i].start : found[i].end] in result for i in holding):
        return "It spans several clauses, and only some were kept"
    if all(chances[i] < RECOGNISED for i in holding):
        return f"The trees gave it a chance under {RECOGNISED}"
    best = found[max(holding, key=chances.__getitem__)]
    if any(text[found[i].start : found[i].end] not in result for i in best.needs):
        return "It needs other clauses, which made it too costly"
    if best.end - best.start > LONG_CLAUSE:
        return f"Its clause is over {LONG_CLAUSE} characters long"
    return "Other clauses of its block ranked higher"
