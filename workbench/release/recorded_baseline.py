"""Records a candidate's answers in a file that can be committed and used as the next baseline."""

import polars as pl

from workbench.base.changeset import Write
from workbench.base.errors import InputError
from workbench.base.secrets import secrets
from workbench.base.words import some
from workbench.cases.ids import digests
from workbench.grading.outcomes import Fields, per_attempt
from workbench.release.setting_edits import setting_edits
from workbench.release.write_ledger import save_with_entry
from workbench.result.result import Result
from workbench.run.steps import CurrentRun
from workbench.suite.edit import rewritten_suite
from workbench.suite.places import KeyPath
from workbench.systems.recorded import ANSWERS_FORMAT, OWN_COLUMNS, also_column
from workbench.systems.request import PRESENT
from workbench.systems.worker.answer_rows import EXTRA


def recorded_answers(run: CurrentRun) -> bytes:
    """The candidate's answers in this run, as JSON lines."""
    result = run.result
    if result.unrun:
        raise InputError(
            f"Nothing was recorded: a baseline needs every answer, and these cases are unrun: {some(result.unrun)}."
        )
    rows = _answer_rows(run)
    # Only the first line says what holds for the whole file.
    about = []
    for key, value in _about_file(result).items():
        if value is not None:
            about.append(pl.lit(value).alias(key))
    first_row = rows.head(1).with_columns(about)
    text = first_row.write_ndjson() + rows.slice(1).write_ndjson()
    for key, placeholder in secrets().items():
        if key in text:
            # Masking the key would change how the answer is graded, so nothing is recorded.
            variable = placeholder[1:-1]
            raise InputError(f"Nothing was recorded: an answer holds the value of the environment variable {variable}.")
    return text.encode()


def _answer_rows(run: CurrentRun) -> pl.DataFrame:
    """One row for each attempt that was made. A column that is empty throughout is left out."""
    suite = run.result.suite
    spec = suite.spec
    outcomes = run.result.gate.evidence.candidate.outcomes
    answers = run.answers["candidate"]
    raw = answers.frame
    fields = Fields(raw, answers.columns)

    columns: dict[str, pl.Series | None] = {
        "id": per_attempt(run.cases.ids, spec.attempts),
        "attempt": None,
        "input_hash": None,
    }
    if spec.attempts > 1:
        columns["attempt"] = pl.int_range(raw.height, eager=True) % spec.attempts + 1
    if not run.cases.inputs.has_nulls():
        columns["input_hash"] = per_attempt(digests(run.cases.inputs), spec.attempts)
    has_answer = outcomes["answer"].is_not_null()
    label = pl.when(has_answer).then(fields.label(suite))
    columns["label"] = pl.select(label).to_series()
    for name in spec.also or ():
        columns[also_column(name)] = fields.get(name)
    columns["output"] = fields.get("output", bare=spec.label is None or bool(spec.check))
    columns["trace"] = fields.get("trace")
    for name in ("score", "latency", "tokens", "tokens_in", "tokens_out", "error"):
        columns[name] = outcomes[name]
    for key in raw.columns:
        name = key.removeprefix(EXTRA)
        if key.startswith(EXTRA) and name not in columns and name not in OWN_COLUMNS:
            columns[name] = raw[key]

    filled = {name: cells for name, cells in columns.items() if cells is not None and cells.count()}
    return pl.DataFrame(filled).filter(raw[PRESENT])


def _about_file(result: Result) -> dict[str, object]:
    threshold = result.provenance.candidate.threshold
    if not isinstance(threshold, float):
        threshold = None
    classes = result.gate.evidence.classes
    return {
        "workbench_answers": ANSWERS_FORMAT,
        "system": result.candidate,
        "threshold": threshold,
        "positive": classes.positive,
        "fallback": classes.fallback,
    }


def use_as_baseline(result: Result, answers: Write, reason: str, role: str) -> None:
    """Writes the answers file, and makes it the suite's baseline."""
    suite = result.suite
    if suite.overridden or suite.path.suffix != ".toml":
        raise InputError("--use changes a .toml suite, and takes no flag that replaces one of its settings.")
    changes: dict[KeyPath, object] = {("baseline",): {"answers": answers.name}}
    saved, _, _ = rewritten_suite(suite, changes)
    save_with_entry(result, changes, setting_edits(suite.spec, saved.spec), reason, role, [answers])
