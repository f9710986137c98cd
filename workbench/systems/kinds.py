"""The table of sources. A new one needs a module, a row here, and a key and a row in `suite/system.py`."""

from pkgutil import resolve_name

from workbench.systems.process import WorkerPool
from workbench.systems.setup import Setup
from workbench.systems.source import Source

# The classes are given by name, so that a run imports only the sources that it uses.
SOURCE_CLASSES = {
    "python": "workbench.systems.without_holdout:WithoutHoldout",
    "answers": "workbench.systems.recorded:RecordedSource",
    "git": "workbench.systems.git:GitSource",
    "summary": "workbench.systems.summary:SummarySource",
    "command": "workbench.systems.without_holdout:WithoutHoldout",
    "chat": "workbench.systems.chat:ChatSource",
}


def source_for(setup: Setup, pool: WorkerPool) -> Source:
    system = setup.system
    if system.is_judge or (system.chat and system.context):
        source: Source = resolve_name("workbench.systems.context:ContextSource")(setup, pool)
        return source
    if system.context and system.is_asked and not setup.suite.overridden:
        raise setup.error("`context` works only with `chat` and with judges. Remove it here.", "context")
    return plain_source(setup, pool)


def plain_source(setup: Setup, pool: WorkerPool) -> Source:
    """The source that the system's table names, without any context or rubric."""
    source: Source = resolve_name(SOURCE_CLASSES[setup.system.kind])(setup, pool)
    return source
