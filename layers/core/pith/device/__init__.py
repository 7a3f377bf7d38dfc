"""Tells a new session what machine it is on. The user's side samples it, and the service words the snapshot."""
