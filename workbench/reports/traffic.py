"""How answers change on traffic and on rewordings of the cases: for `traffic`, `vary` and the gate's report."""

from __future__ import annotations

from typing import TYPE_CHECKING

from workbench.base.words import count, one_line
from workbench.reports.layout import Block, Note, Section, paint, paragraphs
from workbench.reports.tables.table import report_table
from workbench.reports.tables.traffic import REWORDED, REWORDING_KINDS, flow_title, flows_table, percent, shares_table
from workbench.reports.themes import theme_sentence
from workbench.result.result import Result
from workbench.result.traffic import Estimate, Share, TrafficSummary

if TYPE_CHECKING:
    from workbench.analysis.rewordings import RewordingSummary

_MOST_FLOWS = 10


def traffic_headline(found: TrafficSummary) -> str:
    inputs = count(found.inputs, "traffic input")
    if found.inputs < found.in_file:
        inputs += f", a random sample of the {found.in_file:,} in the file"
    if found.changed is None:
        return f"The candidate answered {inputs}. Nothing is compared, since {found.doubt}."
    doubt = f" This cannot be trusted, since {found.doubt}." if found.doubt else ""
    return f"The answer changes for {found.changed:,} ({percent(found.changed / found.inputs)}) of {inputs}.{doubt}"


def _points(change: float) -> str:
    return f"{change * 100:+.1f}"


def estimate_words(estimate: Estimate) -> str:
    low, high = estimate.interval
    if low == high:
        return (
            f"Accuracy on these inputs changes by {_points(estimate.accuracy_change)} points. "
            "Every changed input has a label, so that is a count, and other traffic may differ."
        )
    return (
        f"Accuracy on traffic changes by {_points(estimate.accuracy_change)} points "
        f"(95% interval {_points(low)} to {_points(high)}), going by {count(estimate.labelled, 'labelled input')}."
    )


def fallback_words(share: Share) -> str:
    before = "" if share.before is None else f", and {percent(share.before)} did before"
    label = one_line(share.label, 40)
    return f"The candidate's fallback is “{label}”. {percent(share.after)} of inputs get it{before}."


def traffic_sentences(found: TrafficSummary) -> list[str]:
    sentences = [traffic_headline(found)]
    sentences += [theme_sentence(theme) for theme in found.themes]
    if found.estimate:
        sentences.append(estimate_words(found.estimate))
    if found.fallback:
        sentences.append(fallback_words(found.fallback))
    return sentences


def moved_shares(found: TrafficSummary) -> list[Share]:
    return [share for share in found.shares if share.before != share.after]


def traffic_text(found: TrafficSummary) -> str:
    first, *rest = traffic_sentences(found)
    flows = []
    for flow in found.flows[:_MOST_FLOWS]:
        blamed = f"  edit: {one_line(flow.edit, 70)}" if flow.edit else ""
        lines = [f"{flow.count:>7,}  {paint(flow_title(found, flow), 'changed')}{blamed}"]
        lines += [f"         {one_line(text, 100)}" for text in flow.examples]
        if flow.veiled:
            lines.append(paint(f"         {flow.veiled:,} veiled, since the holdout has the same input", "dim"))
        flows.append(lines)
    more = ["There are smaller flows too. --json lists them."] if len(found.flows) > _MOST_FLOWS else []
    shares = moved_shares(found)[: 2 * _MOST_FLOWS]
    table = report_table(shares_table(shares), shares)
    top = [paint(one_line(first), "bold"), *rest]
    return paragraphs(top, *flows, more, table.lines())


def traffic_section(result: Result, most: int) -> Section | None:
    found = result.change and result.change.traffic
    if not found:
        return None
    blocks: list[Block] = [Note(traffic_headline(found))]
    if found.changed == 0 and not found.doubt:
        return Section(f"No answer changes on {count(found.inputs, 'traffic input')}", blocks, folded=True)
    blocks += [Note(theme_sentence(theme)) for theme in found.themes[:2]]
    if found.estimate:
        blocks.append(Note(estimate_words(found.estimate)))
    flows = found.flows[: max(1, most // 2)]
    if flows:
        blocks.append(report_table(flows_table(found), flows))
    if len(found.flows) > len(flows):
        blocks.append(Note("`workbench traffic` also lists the smaller moves.", "dim"))
    return Section("Traffic", blocks)


def rewording_headline(found: RewordingSummary) -> str:
    cases = count(found.cases, "readable case")
    if found.cases < found.readable:
        cases += f", a random sample of {found.readable:,}"
    share = percent(found.changed / found.tried) if found.tried else "0%"
    return f"The answer changes for {found.changed:,} ({share}) of {count(found.tried, 'rewording')} of {cases}."


def rewording_text(found: RewordingSummary) -> str:
    tones = []
    for kind in found.kinds:
        tone = "changed" if kind.changed else None
        tones.append(tone)
    examples = [example for kind in found.kinds for example in kind.examples]
    return paragraphs(
        [paint(rewording_headline(found), "bold")],
        report_table(REWORDING_KINDS, found.kinds, tones).lines(),
        report_table(REWORDED, examples).lines(),
    )
