"""For `workbench fix`, the screen and a failing report: each step of a patch as a sentence with its evidence."""

from workbench.base.words import count, joined_with_and, one_line, some
from workbench.reports.layout import Note, Section, left_out, paint, paragraphs, patch_lines
from workbench.result.fix import Fix, FixStep

OUT_OF_TIME = "The search was stopped before its end, and this is its best patch so far."


def _code(text: str) -> str:
    return f"`{one_line(text, 140)}`"


def step_action(step: FixStep) -> str:
    before = _code(step.before)
    after = joined_with_and([_code(text) for text in step.after])
    about = one_line(step.about or "", 40)
    if step.kind == "number":
        subject = _code(about) if about else "the number"
        return f"Take {subject} back from {step.before} to {step.after[0]}"
    return {
        "undo": f"Undo {before}",
        "narrow": f"Narrow {before} to {after}",
        "move": f"Move {before} below {after}",
        "exception": f"Add the exception {after} for {about}",
        "add": f"Add {after} for {about}",
        "remove": f"Remove {before}",
    }[step.kind]


def _evidence(step: FixStep) -> list[str]:
    found = []
    if step.mends:
        found.append(f"mends {one_line(some(step.mends, 3))}")
        if step.dev.fixed > len(step.mends) and not step.helped:
            found.append(f"fixes {step.dev.fixed - len(step.mends):,} more")
    elif step.dev.fixed:
        found.append(f"fixes {count(step.dev.fixed, 'case')}")
    lost = step.helped - step.kept
    if step.helped == 1 and not lost:
        found.append("keeps its fix")
    elif step.helped and not lost:
        found.append(f"keeps all {step.helped:,} fixes")
    elif step.kept:
        found.append(f"keeps {step.kept:,} of {step.helped:,} fixes")
    elif step.helped:
        found.append(f"gives up {count(step.helped, 'fix', 'fixes')}")
    if step.dev.broke > lost:
        found.append(f"breaks {step.dev.broke - lost:,}")
    elif found and not step.helped:
        found.append("breaks nothing")
    return found


def step_sentence(step: FixStep) -> str:
    evidence = _evidence(step)
    if step.with_next:
        evidence = ["goes together with the next step"]
    if len(evidence) > 1:
        evidence[-1] = f"and {evidence[-1]}"
    return f"{step_action(step)}: {', '.join(evidence) or 'changes no outcome on dev'}."


def step_sentences(fix: Fix) -> list[str]:
    return [step_sentence(step) for step in fix.steps]


def step_lines(fix: Fix) -> list[str]:
    lines = []
    for number, step in enumerate(fix.steps, 1):
        place = f"{one_line(step.file)}:{step.line} · dev +{step.dev.fixed:,} −{step.dev.broke:,}"
        lines += [f"  {number:>2}. {step_sentence(step)}", paint(f"      {place}", "dim")]
    return lines


def fix_headline(fix: Fix) -> str:
    steps = count(len(fix.steps), "step")
    if not fix.steps:
        if fix.verdict == "pass":
            return "The gate passes already, so there is nothing to fix."
        if fix.verdict == "undecided":
            return "The gate is undecided, and no patch can settle that."
        return "No change was found that brings the gate nearer to a pass."
    if fix.verdict == "pass":
        return f"With a patch of {steps}, the gate passes."
    if fix.verdict is None:
        meets = "does not meet" if fix.failing else "meets"
        return f"A patch of {steps} {meets} every requirement on dev. The holdout has not judged it."
    return f"No patch that passes was found. The nearest has {steps}."


def dev_sentence(fix: Fix) -> str:
    dev = fix.dev
    if not dev.cases:
        return ""
    sentence = f"Of {count(dev.cases, 'dev case')}, {dev.patched:,} pass with the patch, and {dev.candidate:,} do now."
    if dev.baseline is None:
        return sentence
    gain = dev.candidate - dev.baseline
    kept = dev.patched - dev.baseline
    return f"{sentence} Against the baseline, that is {kept:+,} in place of {gain:+,}.".replace("-", "−")


def fix_text(fix: Fix, suite: str) -> str:
    tone = "pass" if fix.verdict == "pass" else "fail"
    top = [paint(fix_headline(fix), tone)]
    if not fix.complete:
        top.append(paint(f"{OUT_OF_TIME} --seconds gives it longer.", "warn"))
    problems = [paint(f"  ✗ {one_line(problem)}", "fail") for problem in fix.failing]
    if problems:
        problems.insert(0, paint("What still stands in the way", "bold"))
    notes = [paint(f"  ! {one_line(note)}", "warn") for note in fix.notes]
    if not fix.steps:
        return paragraphs(top, problems, notes)
    if fix.applied:
        last = f"The patch is written. `workbench gate {suite}` shows the result."
    elif fix.verdict == "pass":
        last = "Nothing was written. --apply writes the patch, and --drop STEP leaves a step out."
    else:
        last = "Nothing was written."
    figures = [dev_sentence(fix)] if fix.dev.cases else []
    return paragraphs(top, step_lines(fix), figures, patch_lines(fix.patch), problems, notes, [last])


def fix_section(fix: Fix | None, suite: str, most: int) -> Section | None:
    """What a failing report offers. A patch that is too long for it is left to the command."""
    if fix is None or not (fix.steps or fix.notes):
        return None
    doubts = [Note(note, "warn") for note in fix.notes[:most]]
    if not fix.steps:
        return Section("The cases may be at fault", doubts)
    title = "The nearest patch that was found" if fix.failing else "A patch that meets every requirement on dev"
    notes = [Note(sentence) for sentence in step_sentences(fix)[:most]]
    notes += left_out(len(fix.steps) - most, "step")
    notes += [Note(problem, "fail") for problem in fix.failing] + doubts
    advice = f"`workbench fix {suite}` has the holdout judge it, and --apply writes it."
    notes.append(Note(f"{dev_sentence(fix)} {advice}".lstrip(), "dim"))
    is_short = fix.patch.count("\n") <= 4 * most and len(fix.patch) <= 1000 * most
    patch = fix.patch if is_short else ""
    return Section(title, notes, patch=patch)
