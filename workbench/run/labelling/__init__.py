"""What needs both the cases and the ledger: writing cases, spent cases, disputes, the queue and the audit."""
