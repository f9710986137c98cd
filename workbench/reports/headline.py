"""The short phrases that describe a result, in reports and on the screen alike."""

from datetime import UTC, datetime

from workbench.base.words import count, one_line
from workbench.gate.chance import flips_words
from workbench.gate.rows import LineResult
from workbench.release.sealed_totals import Totals
from workbench.reports.layout import paint
from workbench.result.result import Provenance, Result, evidence_level
from workbench.systems.answers import Identity

EVIDENCE = {
    "sample data": "Evidence: sample data, which says nothing about real use.",
    "holdout": "Evidence: holdout.",
    "sealed": "Evidence: sealed set. Totals only.",
    None: "Evidence: neither holdout nor sealed, so these cases may have been tuned on.",
}


def system_name(system: Identity) -> str:
    name = system.name.rpartition("/")[2] if system.traits.named_by_path else system.name
    if system.model and system.model not in name:
        name += f" ({system.model})"
    if system.traits.recorded and ":" in name:
        name += " (recorded)"
    if system.commit:
        name += f" @ {system.commit[:7]}"
    return name


def systems(provenance: Provenance) -> str:
    return " vs ".join(system_name(system) for system in (provenance.candidate, provenance.baseline) if system)


def _age(candidate: Identity, answered: str | None) -> str:
    """How old the answers are. Empty if they are fresh."""
    at = answered or candidate.answered
    if at is None:
        return ""
    seconds = (datetime.now(UTC) - datetime.fromisoformat(at).astimezone(UTC)).total_seconds()
    stored = "stored " if candidate.answered else ""
    for size, unit in ((86400, "day"), (3600, "hour"), (60, "minute")):
        if seconds >= size:
            return f"{stored}answers {count(int(seconds // size), unit)} old"
    return "stored answers" if stored else ""


def gated_cases(result: Result) -> str:
    """Such as `240 holdout`, or `240 cases` where there are no splits."""
    gated = result.counts["gated"]
    return f"{gated:,} {result.split}" if result.split else count(gated, "case")


def facts(result: Result, answered: str | None = None) -> list[str]:
    """The suite, the systems, the cases and any caveats. `answered` is the time of the oldest answer, if known."""
    found = [result.suite.name, systems(result.provenance), gated_cases(result)]
    candidate = result.provenance.candidate
    if isinstance(candidate.threshold, str):
        found.append(f"threshold {candidate.threshold}")
    elif candidate.threshold is not None:
        found.append(f"threshold {candidate.threshold:g}")
    age = _age(candidate, answered)
    if age:
        found.append(age)
    if result.suite.spec.sample:
        found.append("sample data")
    return found


def evidence(result: Result) -> str:
    level = evidence_level(result)
    if level == "holdout" and result.provenance.baseline is None:
        return f"{EVIDENCE[level]} With no baseline, a candidate that was trained on it would go unnoticed."
    return EVIDENCE[level]


def counts(result: Result | Totals) -> str:
    return " · ".join(f"{result.counts[name]:,} {name}" for name in ("planned", "run", "unrun"))


def meaning(provenance: Provenance) -> str:
    """The sentence under a PASS. It speaks of lines, since single cases may still fail."""
    if provenance.candidate.threshold is None:
        return "No line fails on this set."
    return "No line fails on this set, at this threshold."


def verdict_line(verdict: str, notes: list[str], facts: list[str]) -> str:
    """The first line of a text report."""
    word = paint(paint(verdict.upper(), verdict), "bold")
    with_notes = ", ".join([word, *map(one_line, notes)])
    return f"{with_notes}  {one_line(' · '.join(facts))}"


def result_line(result: Result) -> str:
    return verdict_line(result.verdict, result.notes, facts(result))


def comparison(result: Result) -> str | None:
    """How many gated cases were fixed and broken, and whether chance could explain a gain."""
    flips = result.gate.flips_among(result.gate.gated)
    if flips is None:
        return None
    words = flips_words(flips, result.gate.may_be_fitted)
    return f"On {result.split}, {words[0].lower()}{words[1:]}" if result.split else words


def interval(row: LineResult) -> str:
    return f"{row.interval[0]:.2f}–{row.interval[1]:.2f}" if row.interval else ""


def change_interval(row: LineResult) -> str:
    return " to ".join(row.figure(end, signed=True) for end in row.change_interval or ())


def give_or_take(row: LineResult) -> str:
    """How far the interval of the row's change reaches, such as `±0.089`."""
    if row.change_interval is None or row.paired is None or row.baseline is None:
        return ""
    reach = max(abs(end - row.paired + row.baseline) for end in row.change_interval)
    return f"±{row.figure(reach)}" if reach < row.metric.high - row.metric.low else "±any"


def short(fingerprint: str) -> str:
    """Shortens a hash as git does. A short text, such as a version, stays whole."""
    return fingerprint[:7] if len(fingerprint) > 15 else fingerprint
