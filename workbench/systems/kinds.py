"""The table of sources. A new one is a module, a row here, and a key in `suite/system.py`."""

from pkgutil import resolve_name

from workbench.systems.process import Spares
from workbench.systems.source import Setup, Source

# By name, so that a run imports only the sources that it uses.
KINDS = {
    "python": "workbench.systems.python:Python",
    "answers": "workbench.systems.recorded:Recorded",
    "git": "workbench.systems.git:Git",
    "summary": "workbench.systems.summary:Summarised",
}


def source_for(setup: Setup, spares: Spares) -> Source:
    source: Source = resolve_name(KINDS[setup.system.kind])(setup, spares)
    return source
