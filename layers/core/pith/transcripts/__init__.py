"""Reads other tools' session files into the conversation model. Measuring them belongs to pith.replay."""

from pith.transcripts.copies import mark_copies
from pith.transcripts.formats import read_transcript
from pith.transcripts.session import Link, Session, Transcript, other_text

__all__ = ["Link", "Session", "Transcript", "mark_copies", "other_text", "read_transcript"]
