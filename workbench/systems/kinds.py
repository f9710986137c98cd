"""Chooses the source for a system. A new one needs a module, a branch here, and a key and a row in `suite/system.py`.

Each class is imported where it is chosen, so that a run loads only the sources that it uses.
"""

from workbench.systems.process import WorkerPool
from workbench.systems.setup import Setup
from workbench.systems.source import Source


def source_for(setup: Setup, pool: WorkerPool) -> Source:
    system = setup.system
    if system.is_judge or (system.chat and system.context):
        from workbench.systems.context import ContextSource

        return ContextSource(setup, pool)
    if system.context and system.is_asked and not setup.suite.overridden:
        raise setup.error("`context` works only with `chat` and with judges. Remove it here.", "context")
    return plain_source(setup, pool)


def plain_source(setup: Setup, pool: WorkerPool) -> Source:
    """The source that the system's table names, without any context or rubric."""
    match setup.system.kind:
        case "python" | "command":
            from workbench.systems.moved_to_copy import MovableSource

            return MovableSource(setup, pool)
        case "chat":
            from workbench.systems.chat import ChatSource

            return ChatSource(setup, pool)
        case "git":
            from workbench.systems.git import GitSource

            return GitSource(setup, pool)
        case "answers":
            from workbench.systems.recorded import RecordedSource

            return RecordedSource(setup, pool)
        case "summary":
            from workbench.systems.summary import SummarySource

            return SummarySource(setup, pool)
    raise AssertionError(f"{setup.system.kind} has no source")
