"""`pith trial`: runs an agent on the same tasks under several arms, and compares how well it did."""
