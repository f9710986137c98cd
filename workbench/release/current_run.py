"""All that today's gate rests on, as one run found it."""

import os
from pathlib import Path

from msgspec import Struct

from workbench.cases.model import Cases
from workbench.ledger.file import Entry, ledger_path
from workbench.result.result import Result
from workbench.run.pipeline import Pipeline
from workbench.suite.overrides import Overrides


class CurrentRun(Struct, frozen=True):
    result: Result
    overrides: Overrides
    cases: Cases
    """Unveiled."""
    ledger: list[Entry]
    files: dict[str, dict[Path, str]]
    """The digest of each file that the `cases`, the `candidate`, the `baseline` and each `check` read."""


def today_of(pipeline: Pipeline, result: Result) -> CurrentRun:
    """Call it before the pipeline runs again."""
    stages = pipeline.stages
    cases = stages.load(result.suite)
    read = {role: pipeline.sources[role].files() for role in ("candidate", "baseline") if role in pipeline.sources}
    files = {
        part: {path: digest for seen in seens for path, (_, digest) in seen.files.copy().items()}
        for part, seens in (read | {"cases": [stages.seen["cases"]]}).items()
    }
    files["check"] = {Path(os.path.normpath(path)): digest for path, digest in stages.checker.files().items()}
    files["check"].pop(ledger_path(result.suite), None)
    return CurrentRun(result, pipeline.overrides, cases, stages.ledger, {"baseline": {}} | files)
