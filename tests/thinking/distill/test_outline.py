from pith.base.shipped_files import sample_thinking
from pith.text.sentences import split
from pith.thinking.distill.outline import Outline


def having(outline, flag):
    return " ".join(sentence.text for sentence in outline.sentences if getattr(sentence, flag))


def test_describes_each_sentence():
    text = sample_thinking() + "\nWe must not restart the gateway."
    outline = Outline(text)
    assert [sentence.text for sentence in outline.sentences] == split(text)
    assert "credentials are not the cause" in having(outline, "rejection")
    assert having(outline, "prohibition") == "We must not restart the gateway."
    assert "upload.py:142" in having(outline, "error")
    assert "Let me check that." in having(outline, "narration")
    assert "tcp_keepalive" not in having(outline, "narration")
    assert not max(outline.sentences, key=lambda sentence: sentence.worth).narration


def test_a_quote_brings_what_it_needs():
    outline = Outline("The disk is fine. We retry on a timeout. Let me think. This fails on Windows.")
    assert outline.together([3]) == [1, 3]
    assert outline.quote([3]) == "We retry on a timeout.\nThis fails on Windows."
