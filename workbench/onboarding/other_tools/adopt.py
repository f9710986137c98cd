"""Puts what was imported from another tool into the draft suite and its files."""

from workbench.base.json_text import json_text
from workbench.base.words import count
from workbench.cases.read import read_table
from workbench.onboarding.draft import Keys, one_or_list
from workbench.onboarding.interview import Interview
from workbench.onboarding.other_tools.imported import Endpoint, ImportedWork, JsonRow
from workbench.onboarding.other_tools.reasoning import note_unchecked_reasoning
from workbench.onboarding.other_tools.verdicts import compare_verdicts
from workbench.onboarding.systems import ask_candidate
from workbench.suite.reading import ReadOptions


def adopt(interview: Interview, work: ImportedWork) -> None:
    draft = interview.draft
    draft.checks = work.checks()
    draft.fields = work.fields
    name = interview.new_case_file(".jsonl")
    cases = _json_lines(work.cases)
    interview.new_files[name] = cases
    interview.parts = [(read_table(cases, name, ReadOptions(graded=())), None)]
    draft.top |= {"cases": name, "input": one_or_list(work.inputs)} | work.settings
    interview.copied = True
    recorded: Keys = {}
    if work.answers:
        answers = name.removesuffix(".jsonl") + "-answers.jsonl"
        interview.new_files[answers] = _json_lines(work.answers)
        recorded = {"answers": answers, "name": work.answered_by}
    if work.verdicts:
        agreed = compare_verdicts(work, draft, cases, _json_lines(work.answers))
        interview.terminal.say(f"The checks agree with {agreed:,} of {work.tool}'s {len(work.verdicts):,} verdicts.")
    carried_over = None
    if interview.options.candidate or interview.options.command:
        ask_candidate(interview, None)
        draft.baseline = recorded
    elif recorded:
        draft.candidate = recorded
    elif work.endpoint:
        carried_over = work.endpoint
        _use_endpoint(interview, work, carried_over)
    else:
        interview.terminal.say(f"The model did not carry over, since {work.why_no_endpoint}. See --url.", "warn")
        ask_candidate(interview, None)
    note_unchecked_reasoning(work, draft, carried_over)
    if work.all_must_pass and not draft.baseline:
        draft.lines = [{"metric": "pass_rate", "min": 1}]
    interview.remarks += work.remarks
    unsettled = work.unsettled()
    if unsettled:
        draft.top["unsettled"] = unsettled
        interview.remarks.append(
            f"{count(len(unsettled), 'requirement')} of {work.tool} did not carry over. The gate cannot pass until "
            "each has a check, or is deleted from `unsettled` in the suite:\n  " + "\n  ".join(unsettled)
        )


def _use_endpoint(interview: Interview, work: ImportedWork, endpoint: Endpoint) -> None:
    draft = interview.draft
    template = f"prompts/{draft.name}.txt"
    interview.new_files[template] = endpoint.template.encode()
    draft.candidate = {"chat": endpoint.chat | {"template": template}, "paid": interview.options.paid is not False}
    draft.top["input"] = one_or_list(endpoint.inputs)
    interview.remarks += endpoint.remarks
    for what in endpoint.unsettled:
        work.leave_open(what)


def _json_lines(rows: list[JsonRow]) -> bytes:
    return "".join(json_text(row) + "\n" for row in rows).encode(errors="replace")
