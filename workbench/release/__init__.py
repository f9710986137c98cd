"""Review and release: checking changes to the gate, recording decisions, sealed sets and the matrix of systems.

`gate --against` starts in against.py, and `gate --sealed` in sealed_run.py.
"""
