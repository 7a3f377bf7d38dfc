"""One conversation's state, record and meter, with no transport. The proxy and the extensions drive it."""
