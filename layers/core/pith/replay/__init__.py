"""Measures sessions that pith.transcripts has read. The commands are in pith.cli."""
