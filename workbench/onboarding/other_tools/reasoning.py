"""A model's reasoning is no part of its answer here, while another tool may have checked it too."""

import re
from urllib.parse import urlsplit

from workbench.onboarding.draft import Keys, SuiteDraft
from workbench.onboarding.other_tools.imported import Endpoint, ImportedWork

_ASKS_FOR_REASONING = re.compile(r"(?i)[<\[]/?(think|thought|reasoning)")
_LOOKS_AT_THE_START = re.compile(r"\^|\\A|\(\?<")


def note_unchecked_reasoning(work: ImportedWork, draft: SuiteDraft, carried_over: Endpoint | None) -> None:
    """Lists the reasoning as unsettled if leaving it out could let an answer pass that the other tool fails.

    `carried_over` is the other tool's model, if that is the candidate.
    """
    if _may_give_reasoning(work, draft, carried_over) and not all(map(_only_finds_text, draft.checks)):
        work.leave_open(
            f"the model's reasoning, such as a <thinking> block, which {work.tool} may check and the checks here "
            "do not see. Delete this if the model gives none, or if only its answer matters"
        )


def _may_give_reasoning(work: ImportedWork, draft: SuiteDraft, carried_over: Endpoint | None) -> bool:
    chat = draft.candidate.get("chat")
    if not isinstance(chat, dict):
        return False  # Only an endpoint's reply has its reasoning split off.
    if carried_over is None or urlsplit(chat["url"]).hostname != "api.openai.com":
        return True
    # OpenAI's own models keep their reasoning to themselves, unless a message asks them to write it out.
    return any(_ASKS_FOR_REASONING.search(str(text)) for text in (carried_over.template, *work.cases))


def _only_finds_text(check: Keys) -> bool:
    """Such a check passes the whole reply wherever it passes the answer, which is the reply's end."""
    if "negate" in check or "regex" not in check:
        return False
    return not _LOOKS_AT_THE_START.search(str(check["regex"]))
