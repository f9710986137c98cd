"""The words that head a result wherever it is shown."""

from datetime import UTC, datetime

from workbench.base.words import count, one_line
from workbench.gate.diff import paired_words
from workbench.gate.rows import LineResult
from workbench.release.write_ledger import evidence_level
from workbench.reports.layout import paint
from workbench.result.result import Provenance, Result
from workbench.systems.source import Identity

EVIDENCE = {
    "sample data": "Evidence: sample data, which says nothing about real use.",
    "holdout": "Evidence: holdout.",
    "sealed": "Evidence: sealed set. Totals only.",
    None: "Evidence: neither holdout nor sealed, so these cases may have been tuned on.",
}


def system_name(system: Identity) -> str:
    name = system.name.rpartition("/")[2] if system.traits.named_by_path else system.name
    name += f" ({system.model})" if system.model and system.model not in name else ""
    name += " (recorded)" if system.traits.recorded and ":" in name else ""
    return f"{name} @ {system.commit[:7]}" if system.commit else name


def systems(made: Provenance) -> str:
    return system_name(made.candidate) + (f" vs {system_name(made.baseline)}" if made.baseline else "")


def _age(candidate: Identity, answered: str | None) -> list[str]:
    if (at := answered or candidate.answered) is None:
        return []
    seconds = (datetime.now(UTC) - datetime.fromisoformat(at).astimezone(UTC)).total_seconds()
    stored = "stored " if candidate.answered else ""
    for size, unit in ((86400, "day"), (3600, "hour"), (60, "minute")):
        if seconds >= size:
            return [f"{stored}answers {count(int(seconds // size), unit)} old"]
    return ["stored answers"] if stored else []


def facts(result: Result, answered: str | None = None) -> list[str]:
    """What follows the verdict word. `answered` is the time of the oldest answer, if the caller knows of one."""
    candidate, gated = result.provenance.candidate, result.counts["gated"]
    threshold = candidate.threshold
    at = [] if threshold is None else [f"threshold {threshold if isinstance(threshold, str) else f'{threshold:g}'}"]
    cases = f"{gated:,} {result.split}" if result.split else count(gated, "case")
    caveats = [*_age(candidate, answered), *(["sample data"] if result.suite.spec.sample else [])]
    return [result.suite.name, systems(result.provenance), cases, *at, *caveats]


def evidence(result: Result) -> str:
    """The level of evidence, as a sentence."""
    return EVIDENCE[evidence_level(result)]


def counts(result: Result) -> str:
    return tally(result.counts)


def tally(cases: dict[str, int]) -> str:
    return " · ".join(f"{cases[name]:,} {name}" for name in ("planned", "run", "unrun"))


def meaning(made: Provenance) -> str:
    """What a pass does and does not say. Cases may still fail."""
    return f"No line fails on this set{', at this threshold' if made.candidate.threshold is not None else ''}."


def verdict_line(verdict: str, notes: list[str], said: list[str]) -> str:
    """The first line of a text report."""
    word = ", ".join([paint(paint(verdict.upper(), verdict), "bold"), *map(one_line, notes)])
    return f"{word}  {one_line(' · '.join(said))}"


def comparison(result: Result) -> str | None:
    if result.gate.baseline_cases is None:
        return None
    words = paired_words(*(int(result.gate.flipped(how).sum()) for how in ("fixed", "broken")))
    return f"On {result.split}, {words[0].lower()}{words[1:]}" if result.split else words


def interval(row: LineResult) -> str:
    return f"{row.interval[0]:.2f}–{row.interval[1]:.2f}" if row.interval else ""


def short(mark: str) -> str:
    """A hash as git would cut it. Anything else stays whole."""
    return mark[:7] if len(mark) > 15 else mark
