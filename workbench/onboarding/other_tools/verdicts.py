"""Compares the converted checks with the verdicts that the other tool recorded for the same answers."""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import structs

from workbench.grading import columns
from workbench.onboarding.draft import SuiteDraft
from workbench.onboarding.other_tools.imported import ImportedWork
from workbench.run.pipeline import Pipeline
from workbench.suite.find import FOLDER


def compare_verdicts(work: ImportedWork, draft: SuiteDraft, cases: bytes, answers: bytes) -> int:
    """Lists each check that disagrees as unsettled. Returns how many of the tool's verdicts the checks agree with.

    The draft's checks are run on the recorded answers alone, so no system is asked.
    """
    recorded = structs.replace(
        draft,
        top=draft.top | {"cases": "cases.jsonl"},
        candidate={"answers": "answers.jsonl"},
        baseline={},
        lines=[{"metric": "pass_rate", "min": 1}],
    )
    with TemporaryDirectory() as folder:
        path = Path(folder, FOLDER, "imported.toml")
        path.parent.mkdir()
        path.write_text(recorded.text(), encoding="utf-8")
        Path(folder, "cases.jsonl").write_bytes(cases)
        Path(folder, "answers.jsonl").write_bytes(answers)
        with Pipeline(path) as pipeline:
            evidence = pipeline.run().gate.evidence
    rows = _outcome_rows(work, evidence.attempts)
    holds = {}
    for check in draft.checks:
        name = str(check["name"])
        holds[name] = evidence.candidate.outcomes[columns.holds(name)].to_list()
    agreed = 0
    for (answer, names), passed in work.verdicts.items():
        if all(holds[name][rows[answer]] for name in names) == passed:
            agreed += 1
            continue
        checks = " and ".join(map(repr, names))
        if passed:
            difference = f"fails an answer that {work.tool} passed"
        else:
            difference = f"passes an answer that {work.tool} failed"
        work.leave_open(f"the check {checks} {difference}", work.answers[answer])
    return agreed


def _outcome_rows(work: ImportedWork, attempts: int) -> list[int]:
    """The row of each answer among the outcomes, which list each case's attempts in turn."""
    places = {case["id"]: at for at, case in enumerate(work.cases)}
    earlier: Counter[str] = Counter()
    rows = []
    for answer in work.answers:
        rows.append(places[answer["id"]] * attempts + earlier[answer["id"]])
        earlier[answer["id"]] += 1
    return rows
