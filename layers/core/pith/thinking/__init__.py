"""Applies a strategy to a block, and checks what a model answers. It does no I/O."""
