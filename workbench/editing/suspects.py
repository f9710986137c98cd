"""Cases whose label may be wrong, and the proposals that settle one."""

import polars as pl

from workbench.base.errors import InputError
from workbench.cases.former_names import translated
from workbench.editing import changes
from workbench.editing.label_log import LabelLog
from workbench.editing.proposal import Proposal
from workbench.editing.snapshot import CaseSnapshot
from workbench.hygiene.labels import MOST_LABELS
from workbench.systems.job import Job


def find_suspects(snapshot: CaseSnapshot, job: Job) -> pl.DataFrame:
    """The `id`, `label` and `suggested` label of each case that the text model would label otherwise, surest first."""
    from workbench.hygiene.text_model import cross_validated

    def step(done: int, total: int) -> None:
        job.check()
        job.progress("reading the cases", done, total)

    cases = snapshot.cases
    texts = snapshot.checker.texts
    if not (cases.label_column and texts.columns):
        raise InputError("Wrong labels are found from the cases' text, so the suite needs an `input` and a `label`.")
    if not cases.kind().single:
        raise InputError(
            f"Wrong labels are found where a case has one label, and {cases.label_column!r} may hold more."
        )
    rows = cases.meta.select("id", "label", text=texts.raw(cases.values)).drop_nulls("label")
    labels = rows["label"].n_unique()
    if labels > MOST_LABELS:
        raise InputError(
            f"Wrong labels are found among at most {MOST_LABELS:,} labels, and these cases have {labels:,}."
        )
    if labels < 2:
        return rows.clear().select("id", "label", suggested="label")
    rows = rows.hstack(cross_validated(rows["text"], rows["label"], step))
    suspects = rows.filter(pl.col("lead") > 0)
    return suspects.sort("lead", descending=True, maintain_order=True).drop("text", "lead")


def still_suspect(snapshot: CaseSnapshot, found: pl.DataFrame) -> pl.DataFrame:
    """The suspects that still have that label, and that nobody has kept. Adds each one's `row`."""
    cases = snapshot.cases
    kept = LabelLog(snapshot.suite).kept
    labels = translated(cases, pl.Series(list(kept.values()), dtype=pl.String))
    settled = pl.DataFrame({"id": pl.Series(list(kept), dtype=pl.String), "label": labels})
    current = cases.meta.select("id", "label").with_row_index("row")
    found = found.join(settled, on=["id", "label"], how="anti", maintain_order="left")
    return found.join(current, on=["id", "label"], maintain_order="left")


def keep(snapshot: CaseSnapshot, id: str) -> Proposal:
    """Notes that the case's label is right, so that it is no suspect while it has that label."""
    [row] = snapshot.rows([id])
    label = snapshot.cases.meta["label"][row]
    return Proposal(snapshot.files(), f"kept {id} as {label}", [id], kept={id: label})


def correct(snapshot: CaseSnapshot, id: str, label: str) -> Proposal:
    """Relabels a suspect. The user has just reviewed it, so it does not return as a suspect."""
    proposal = changes.relabel(snapshot, {id: label})
    proposal.kept = {id: label}
    return proposal
