from hypothesis import given
from hypothesis import strategies as st

from pith.base.shipped_files import sample_thinking
from pith.thinking.distill.clauses import clauses
from pith.thinking.distill.features import BLOCK_MEASURES, GROUPS, MEASURES, features
from pith.thinking.distill.forest import Forest
from pith.thinking.distill.worth import shipped

NAMES = st.sampled_from("abcd")
AMOUNTS = st.sampled_from([-1.0, 0.0, 0.5, 2.0])
TREES = st.recursive(
    st.integers(-3000, 3000),
    lambda trees: st.tuples(st.just("word"), NAMES, trees, trees) | st.tuples(st.just("size"), AMOUNTS, trees, trees),
)


def walk(tree, values):
    while not isinstance(tree, int):
        feature, test, no, yes = tree
        tree = yes if (test in values[feature] if isinstance(test, str) else values[feature] > test) else no
    return tree


@given(st.lists(TREES, min_size=1, max_size=6), st.sets(NAMES), AMOUNTS)
def test_the_score_is_that_of_walking_each_tree(trees, words, size):
    expected = sum(walk(tree, {"word": words, "size": size}) for tree in trees)
    assert list(Forest(trees, ["word"], ["size"]).scores([([words], [size])])) == [expected]
    assert list(Forest(trees, ["word"], [], ["size"]).scores([([words], [])], [size])) == [expected]


def test_the_shipped_trees_fit_the_features():
    text, trees = sample_thinking(), shipped().trees
    forest = Forest(trees, GROUPS, MEASURES, BLOCK_MEASURES)
    rows, shared = features(text, clauses(text))
    for names, measures in rows:
        values = dict(zip(GROUPS + MEASURES + BLOCK_MEASURES, names + measures + shared, strict=True))
        assert next(forest.scores([(names, measures)], shared)) == sum(walk(tree, values) for tree in trees)
