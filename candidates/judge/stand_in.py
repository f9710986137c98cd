"""A stand-in for a judging model, so that the sample needs none. Like a model, it follows the rubric imperfectly."""

import re

version = "stand-in-judge"


def fault(answer, task):
    for phrase in re.findall(r'"([^"]+)"', task["rubric"]):
        if phrase in answer.lower():
            return f'It says "{phrase}", which the rubric rules out.'
    figures = re.compile(r"\d+(?:\.\d+)?")
    for figure in figures.findall(answer):
        if figure not in figures.findall(task["context"]):
            return f"It gives the figure {figure}, and the context does not."
    return None


def grade(task):
    case = task["case"]
    if reason := fault(case["output"], task):
        return {"verdict": "fail", "reason": reason}
    if case["rival"] and not fault(case["rival"], task):
        return {"verdict": "fail", "reason": "I see no fault in either answer, so this one is not the better."}
    return {"verdict": "pass", "reason": "I find no figure or promise in it that the context lacks."}
