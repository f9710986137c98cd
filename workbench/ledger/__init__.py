"""The ledger: an append-only log beside each suite, of changes to its gate and cases and of release decisions."""
