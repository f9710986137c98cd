"""The History pane: saves, commits, the ledger and the changes to the gate."""
