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
from workbench.systems.source import PRESENT
from workbench.systems.worker.answer_rows import EXTRA


def recorded_answers(run: CurrentRun) -> bytes:
    """The candidate's answers in this run, as JSON lines."""
    result, cases, answers = run.result, run.cases, run.answers["candidate"]
    spec, outcomes, raw = result.suite.spec, result.gate.evidence.candidate.outcomes, answers.frame
    if result.unrun:
        raise InputError(
            f"Nothing was recorded: a baseline needs every answer, and these cases are unrun: {some(result.unrun)}."
        )
    fields = Fields(raw, answers.columns)
    columns = {
        "id": per_attempt(cases.ids, spec.attempts),
        "attempt": pl.int_range(raw.height, eager=True) % spec.attempts + 1 if spec.attempts > 1 else None,
        "input_hash": None if cases.inputs.has_nulls() else per_attempt(digests(cases.inputs), spec.attempts),
        "label": pl.select(pl.when(outcomes["answer"].is_not_null()).then(fields.label(result.suite))).to_series(),
        **{also_column(name): fields.get(name) for name in spec.also or ()},
        "output": fields.get("output", bare=spec.label is None or bool(spec.check)),
        "trace": fields.get("trace"),
        **{name: outcomes[name] for name in ("score", "latency", "tokens", "tokens_in", "tokens_out", "error")},
    }
    extras = {key.removeprefix(EXTRA): raw[key] for key in raw.columns if key.startswith(EXTRA)}
    columns |= {name: cells for name, cells in extras.items() if name not in (*columns, *OWN_COLUMNS)}
    rows = pl.DataFrame({name: cells for name, cells in columns.items() if cells is not None and cells.count()}).filter(
        raw[PRESENT]
    )
    threshold, classes = result.provenance.candidate.threshold, result.gate.evidence.classes
    about = {
        "workbench_answers": ANSWERS_FORMAT,
        "system": result.candidate,
        "threshold": threshold if isinstance(threshold, float) else None,
        "positive": classes.positive,
        "fallback": classes.fallback,
    }
    head = rows.head(1).with_columns(pl.lit(value).alias(key) for key, value in about.items() if value is not None)
    text = head.write_ndjson() + rows.slice(1).write_ndjson()
    # Masking the key would change how the answer is graded, so nothing is recorded.
    if shown := next((shown for key, shown in secrets().items() if key in text), None):
        raise InputError(f"Nothing was recorded: an answer holds the value of the environment variable {shown[1:-1]}.")
    return text.encode()


def use_as_baseline(result: Result, answers: Write, reason: str, role: str) -> None:
    """Writes the answers file, and makes it the suite's baseline."""
    suite = result.suite
    if suite.overridden or suite.path.suffix != ".toml":
        raise InputError("--use changes a .toml suite, and takes no flag that replaces one of its settings.")
    changes: dict[KeyPath, object] = {("baseline",): {"answers": answers.name}}
    saved, _, _ = rewritten_suite(suite, changes)
    save_with_entry(result, changes, setting_edits(suite.spec, saved.spec), reason, role, [answers])
