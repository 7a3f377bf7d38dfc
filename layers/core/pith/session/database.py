"""What a proxy asks of its file across all upstreams."""

import json
from collections.abc import Sequence

from pith.store.proxy_file import FILE, VERSION, ProxyFile

__all__ = ["FILE", "VERSION", "ProxyDatabase"]


class ProxyDatabase(ProxyFile):
    def revision(self) -> int:
        return int(self.sql.execute("SELECT number FROM revision").fetchall()[0][0])

    def has_cuts(self, session: str) -> bool:
        query = (
            "SELECT 1 FROM results WHERE session = ? AND upstream NOT LIKE '%-dry' AND coalesce(rewrite, note) NOTNULL"
        )
        return bool(self.sql.execute(f"{query} LIMIT 1", (session,)).fetchall())

    def resumed_session(self, names: Sequence[str], place: str) -> str | None:
        """Find the session that has one of these names, or else the latest that an agent had in a folder."""
        query = (
            "SELECT session FROM sessions WHERE session IN (SELECT value FROM json_each(?)) "
            "UNION ALL SELECT session FROM openings WHERE upstream = '' AND opening = ?"
        )
        return next((name for (name,) in self.sql.execute(query, (json.dumps(names), place)).fetchall()), None)
