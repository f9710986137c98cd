"""The words that head a result wherever it is shown."""

from workbench.gate.diff import paired_words
from workbench.gate.rows import Row
from workbench.run.release.changes import evidence_level
from workbench.run.result import Result
from workbench.systems.source import Identity
from workbench.words import count

EVIDENCE = {
    "sample data": "Evidence: sample data, which says nothing about real use.",
    "holdout": "Evidence: holdout.",
    "sealed": "Evidence: sealed set. Totals only.",
    None: "Evidence: neither holdout nor sealed, so these cases may have been tuned on.",
}


def system_name(system: Identity) -> str:
    name = system.name.rpartition("/")[2] if system.kind in ("python", "answers", "summary") else system.name
    return f"{name} @ {system.commit[:7]}" if system.commit else name


def facts(result: Result) -> list[str]:
    """What follows the verdict word: the suite, the systems, the cases and the threshold."""
    candidate, baseline, gated = result.provenance.candidate, result.provenance.baseline, result.counts["gated"]
    systems = system_name(candidate) + (f" vs {system_name(baseline)}" if baseline else "")
    threshold = candidate.threshold
    at = [] if threshold is None else [f"threshold {threshold if isinstance(threshold, str) else f'{threshold:g}'}"]
    cases = f"{gated:,} {result.split}" if result.split else count(gated, "case")
    return [result.suite.name, systems, cases, *at, *["sample data"] * result.suite.spec.sample]


def evidence(result: Result) -> str:
    """The level of evidence, as a sentence."""
    return EVIDENCE[evidence_level(result)]


def counts(result: Result) -> str:
    return " · ".join(f"{result.counts[name]:,} {name}" for name in ("planned", "run", "unrun"))


def meaning(result: Result) -> str:
    """What a pass does and does not say."""
    at = ", at this threshold" if result.suite.spec.score else ""
    return f"No failure observed on this set{at}."


def comparison(result: Result) -> str | None:
    if result.gate.baseline_cases is None:
        return None
    words = paired_words(*(int(result.gate.flipped(how).sum()) for how in ("fixed", "broken")))
    return f"On {result.split}, {words[0].lower()}{words[1:]}" if result.split else words


def interval(row: Row) -> str:
    return f"{row.interval[0]:.2f}–{row.interval[1]:.2f}" if row.interval else ""
