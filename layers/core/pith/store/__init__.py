"""Stores objects and table items, on disk or on AWS. The layers above give them their meaning."""

from pith.store.base import Conflict, Entry, Item, Key, ObjectStore, Stored, StoreError, Table
from pith.store.retry import attempts

__all__ = ["Conflict", "Entry", "Item", "Key", "ObjectStore", "StoreError", "Stored", "Table", "attempts"]
