"""Adapters for user code that is a judge, a check or a retriever. Each calls the code and checks its answer."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from .answer_rows import Unanswered, plain_value

Function = Callable[[Any], Any]
VERDICTS = ("pass", "fail")
_CHECK_PARAMETERS = ("output", "trace", "input", "case")


def verdict_of(answer: Any) -> dict[str, str]:
    """A judge's answer as a label and an output. A verdict is never picked out of prose."""
    if isinstance(answer, Mapping):
        verdict = plain_value(answer.get("verdict"))
        reason = answer.get("reason")
        is_verdict = isinstance(verdict, str) and verdict.lower() in VERDICTS
        if is_verdict and isinstance(reason, str) and reason.strip():
            return {"label": verdict.lower(), "output": reason}
    wanted = 'A judge answers {"reason": "…", "verdict": "pass" or "fail"}'
    raise Unanswered("gave no verdict", f"{wanted}, and this one answered: {str(answer)[:2000]}")


def _judge(function: Callable[..., Any], fixed_inputs: dict[str, Any], awaited: Function) -> Function:
    return lambda task: verdict_of(awaited(function({**fixed_inputs, **task})))


def _check(function: Callable[..., Any], fixed_inputs: dict[str, Any], awaited: Function) -> Function:
    from inspect import signature

    names = list(signature(function).parameters)
    named = [name for name in names if name in (*_CHECK_PARAMETERS, *fixed_inputs)]

    def check(task: dict[str, Any]) -> dict[str, Any]:
        first = [task["output"]] if names and names[0] not in named else []
        options = {name: fixed_inputs.get(name, task.get(name)) for name in named}
        answer = awaited(function(*first, **options))
        holds, why = answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, None)
        # Only a bool counts: a forgotten `return` must not pass a negated check, nor the word "no" a plain one.
        holds = plain_value(holds)
        if not isinstance(holds, bool):
            raise Unanswered(
                "gave no verdict", f"A check returns True, False or (False, why), and this one returned {answer!r:.500}"
            )
        label = "pass" if holds else "fail"
        return {"label": label, "output": why}

    return check


def _retriever(function: Callable[..., Any], fixed_inputs: dict[str, Any], awaited: Function) -> Function:
    def retrieve(query: Any) -> dict[str, str]:
        found = awaited(function(query))
        passages = [found] if isinstance(found, str) else found
        if not isinstance(passages, (list, tuple)) or not all(isinstance(text, str) for text in passages):
            raise Unanswered("gave neither text nor a list of texts")
        return {"output": "\n\n".join(passages)}

    return retrieve


ADAPTERS = {"judge": _judge, "check": _check, "retriever": _retriever}
