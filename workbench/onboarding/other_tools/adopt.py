"""Puts what was imported from another tool into the draft suite and its files."""

from workbench.base.json_text import json_text
from workbench.base.words import count
from workbench.cases.read import read_table
from workbench.onboarding.interview import Interview
from workbench.onboarding.other_tools.imported import ImportedWork, JsonRow
from workbench.onboarding.systems import ask_candidate
from workbench.suite.reading import ReadOptions


def adopt(interview: Interview, work: ImportedWork) -> None:
    draft = interview.draft
    draft.checks = work.checks()
    name = interview.new_case_file(".jsonl")
    interview.new_files[name] = data = _json_lines(work.cases)
    interview.parts = [(read_table(data, name, ReadOptions(graded=())), None)]
    draft.top |= {"cases": name, "input": work.inputs if len(work.inputs) > 1 else work.inputs[0]} | work.settings
    recorded = {}
    if work.answers:
        answers = name.removesuffix(".jsonl") + "-answers.jsonl"
        interview.new_files[answers] = _json_lines(work.answers)
        recorded = {"answers": answers, "name": work.answered_by}
    if interview.options.candidate or not (recorded or work.chat):
        ask_candidate(interview, None)
        draft.baseline = dict(recorded)
    elif recorded:
        draft.candidate = dict(recorded)
    else:
        template = f"prompts/{draft.name}.txt"
        interview.new_files[template] = work.template.encode()
        draft.candidate = {"chat": work.chat | {"template": template}, "paid": interview.options.paid is not False}
    interview.remarks += work.remarks
    if unsettled := work.unsettled():
        draft.top["unsettled"] = unsettled
        interview.remarks.append(
            f"{count(len(unsettled), 'requirement')} of {work.tool} did not carry over. The gate cannot pass until "
            "each has a check, or is deleted from `unsettled` in the suite:\n  " + "\n  ".join(unsettled)
        )


def _json_lines(rows: list[JsonRow]) -> bytes:
    return "".join(json_text(row) + "\n" for row in rows).encode(errors="replace")
