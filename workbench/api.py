"""The Python API: the same gate as `workbench gate`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from workbench.result.result import Result


def run_gate(
    suite: str | os.PathLike[str] | None = None,
    *,
    candidate: str | None = None,
    baseline: str | None = None,
    split: str | None = None,
    threshold: float | None = None,
    cases: str | None = None,
    input: str | None = None,
    label: str | None = None,
    also: Sequence[str] | None = None,
) -> Result:
    """Runs a suite, given by name or path. The keywords override it as the command's flags do.

    Raises `InputError` where the command would exit 2 with a message.
    """
    from workbench.run.pipeline import Pipeline
    from workbench.suite.find import find_suite
    from workbench.suite.overrides import Overrides

    fields = (also,) if isinstance(also, str) else None if also is None else tuple(also)
    with Pipeline(
        find_suite(suite), Overrides(cases, input, label, fields, candidate, baseline, split, threshold)
    ) as pipeline:
        return pipeline.run()
