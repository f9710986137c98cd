"""Review and release: changes to the gate, decisions, sealed sets and the matrix."""
