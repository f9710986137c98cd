"""Has the real gate, holdout included, judge a finished patch. That counts as a candidate scored, as any gate does."""

from msgspec import structs

from workbench.analysis.fix.draft import Draft
from workbench.analysis.rules.trials import merged_outcomes
from workbench.analysis.variant_runner import Unusable
from workbench.analysis.variants import Variant
from workbench.base.patch import patch_of
from workbench.base.tracked_files import fingerprint
from workbench.gate.evidence import Side
from workbench.gate.status import Verdict
from workbench.gate.verdict import Gate
from workbench.ledger.scored import note_scored


def judged_for_real(draft: Draft) -> tuple[Verdict, list[str]]:
    """The verdict, and the lines that keep it from a pass. It gives no figure and names no case of the holdout."""
    trials = draft.original
    run, variants = trials.rule_set.run, trials.variants
    rows = (run.plan.needed & ~variants.readable).arg_true()
    outcomes, churn = draft.outcomes, run.evidence.churn
    if len(rows):
        identity = run.result.provenance.candidate
        mark = fingerprint(identity.fingerprint, patch_of(draft.change("")))
        note_scored(run.plan.suite, structs.replace(identity, fingerprint=mark))
        (result,) = trials.run([Variant(draft.files, rows)])
        if result.failure:
            return "fail", [f"with the patch, {result.failure}"]
        outcomes = merged_outcomes(outcomes, result.outcomes)
    if churn:
        variants.check_allowed(sum(it.inputs for it in churn.values()), trials.job)
        try:
            churn = variants.churn(draft.files, trials.job)
        except Unusable as error:
            return "fail", [f"with the patch, {error}"]
    side = Side(outcomes, run.evidence.candidate.threshold)
    # A reason that someone gave for the candidate's gain does not cover another candidate.
    gate = Gate(structs.replace(run.evidence, candidate=side, churn=churn, gain_reason=None))
    if gate.verdict == "pass":
        return "pass", []
    words = {"fail": "fails", "undecided": "is undecided"}
    lines = [f"in the gate, {row.title} {words[row.status]}" for row in gate.worst_first if row.blocks]
    return gate.verdict, lines or ["the gate is undecided, and `workbench gate` will say why"]
