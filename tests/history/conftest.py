import pytest

from workbench.analysis.history.record import record_save
from workbench.analysis.history.source import read_source, source_files
from workbench.analysis.history.store import History
from workbench.run.pipeline import Pipeline
from workbench.suite.find import find_suite
from workbench.systems.job import Job


@pytest.fixture
def save(project):
    """Runs the suite and records it, as the screen does after a save. Gives the history and the result."""

    def run(revealed=()):
        with Pipeline(find_suite(None), every_split=True) as pipeline:
            current = pipeline.gate(pipeline.read_suite(), Job(), revealed)
        history, files = History(current.plan.suite), source_files(current, current.result.provenance.candidate)
        record_save(current.result, files, read_source(history, project.root, files))
        return history, current.result

    return run
