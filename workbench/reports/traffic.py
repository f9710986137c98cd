"""Traffic and rewordings, as text."""

from workbench.analysis.rewordings import Reworded, RewordingSummary
from workbench.base.words import count, one_line
from workbench.reports.layout import paint, table
from workbench.result.traffic import Estimate, Flow, Share, TrafficSummary

SHOWN = 10


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def traffic_headline(found: TrafficSummary) -> str:
    inputs = count(found.inputs, "traffic input")
    if found.inputs < found.in_file:
        inputs += f", a random sample of the {found.in_file:,} in the file"
    if found.changed is None:
        return f"The candidate answered {inputs}. Nothing is compared, since {found.doubt}."
    doubt = f" This cannot be trusted, since {found.doubt}." if found.doubt else ""
    return f"The answer changes for {found.changed:,} ({percent(found.changed / found.inputs)}) of {inputs}.{doubt}"


def estimate_words(estimate: Estimate) -> str:
    low, high = (f"{end * 100:+.1f}" for end in estimate.interval)
    return (
        f"Accuracy on traffic changes by {estimate.accuracy_change * 100:+.1f} points (95% interval {low} to {high}), "
        f"going by {count(estimate.labelled, 'labelled input')}."
    )


def fallback_words(share: Share) -> str:
    before = "" if share.before is None else f", and {percent(share.before)} did before"
    return (
        f"The candidate's fallback is “{one_line(share.label, 40)}”. {percent(share.after)} of inputs get it{before}."
    )


def traffic_sentences(found: TrafficSummary) -> list[str]:
    return [
        traffic_headline(found),
        *([estimate_words(found.estimate)] if found.estimate else []),
        *([fallback_words(found.fallback)] if found.fallback else []),
    ]


def flow_title(found: TrafficSummary, flow: Flow) -> str:
    lead = "" if flow.graded_field == (found.label or flow.graded_field) else f"{flow.graded_field}: "
    return f"{lead}{one_line(flow.old, 40)} → {one_line(flow.new, 40)}"


def moved_shares(found: TrafficSummary) -> list[Share]:
    return [share for share in found.shares if share.before != share.after]


def traffic_text(found: TrafficSummary) -> str:
    first, *rest = traffic_sentences(found)
    lines = [paint(one_line(first), "bold"), *rest]
    for flow in found.flows[:SHOWN]:
        blamed = f"  edit: {one_line(flow.edit, 70)}" if flow.edit else ""
        lines += ["", f"{flow.count:>7,}  {paint(flow_title(found, flow), 'changed')}{blamed}"]
        lines += [f"         {one_line(text, 100)}" for text in flow.examples]
        if flow.veiled:
            lines.append(paint(f"         {flow.veiled:,} veiled, since the holdout has the same input", "dim"))
    if len(found.flows) > SHOWN:
        lines += ["", "There are smaller flows too. --json lists them."]
    if shares := moved_shares(found)[: 2 * SHOWN]:
        rows = [(None, [share.label, percent(share.before), percent(share.after)]) for share in shares]
        lines += ["", *table(["share of traffic", "baseline", "candidate"], rows, right=(1, 2))]
    return "\n".join(lines)


def rewording_headline(found: RewordingSummary) -> str:
    cases = count(found.cases, "readable case")
    if found.cases < found.readable:
        cases += f", a random sample of {found.readable:,}"
    share = percent(found.changed / found.tried) if found.tried else "0%"
    return f"The answer changes for {found.changed:,} ({share}) of {count(found.tried, 'rewording')} of {cases}."


def change_words(found: Reworded) -> str:
    return f"{one_line(found.old, 24)} → {one_line(found.new, 24)}"


def rewording_text(found: RewordingSummary) -> str:
    rows = [
        (
            "changed" if kind.changed else None,
            [kind.kind, f"{kind.tried:,}", f"{kind.changed:,}", percent(kind.changed / kind.tried)],
        )
        for kind in found.kinds
    ]
    lines = [
        paint(rewording_headline(found), "bold"),
        "",
        *table(["rewording", "tried", "changed", "share"], rows, right=(1, 2, 3)),
    ]
    examples = [
        (None, [each.case, each.kind, change_words(each), each.text]) for kind in found.kinds for each in kind.examples
    ]
    return "\n".join([*lines, "", *table(["case", "rewording", "answer", "input"], examples)] if examples else lines)
