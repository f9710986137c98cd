"""What `workbench diff --noise` prints."""

from workbench.base.words import count, one_line
from workbench.gate.bounds import TOLERANCE
from workbench.reports.layout import Block, Note, ReportTable, Section, left_out, paragraphs
from workbench.result.noise import Noise, NoisyBound

_MOST_BOUNDS = 40
ADVICE = (
    "Noise alone may decide these lines, and it never excuses one. Make the system steadier, "
    "raise `attempts` (with `passes_when`, for `pass_rate` and `regressions`), add cases, or loosen the bound."
)


def noise_summary(noise: Noise) -> str:
    system = f"The {noise.role} ({one_line(noise.system, 60)})"
    if not noise.flipped + noise.changed:
        return f"{system} gave the same answers twice, on {count(noise.cases, 'case')}."
    changed = f", and {noise.changed:,} more changed their answer" if noise.changed else ""
    return f"{system} varies: {noise.flipped:,} of {count(noise.cases, 'case')} flipped between two runs{changed}."


def noisy_bounds(noise: Noise) -> list[NoisyBound]:
    """The first of the bounds that are too tight. If there is none, those whose figure moves at all."""
    tight = [bound for bound in noise.bounds if bound.tighter]
    moving = [bound for bound in noise.bounds if bound.noise > TOLERANCE]
    return (tight or moving)[:_MOST_BOUNDS]


def bounds_title(noise: Noise) -> str:
    tighter = sum(bound.tighter for bound in noise.bounds)
    subject = count(tighter, "bound is", "bounds are") if tighter else "No bound is"
    return f"{subject} tighter than the noise"


def bound_words(bound: NoisyBound) -> str:
    moves = f"moves by up to {bound.noise:.2g} between runs"
    return f"{one_line(bound.line, 80)} {moves}, and has {bound.bound} = {bound.value:g}."


def noise_sections(noise: Noise) -> list[Section]:
    judged: list[Block] = []
    for bound in noisy_bounds(noise):
        tone = "warn" if bound.tighter else None
        judged.append(Note(bound_words(bound), tone))
    if any(bound.tighter for bound in noise.bounds):
        judged.append(Note(ADVICE, "dim"))
    cells = []
    for case in noise.varying:
        text = "(veiled)" if case.text is None else case.text
        cells.append([case.id, case.split or "", case.first, case.second, text])
    listed: list[Block] = []
    if cells:
        header = ("case", "split", "first run", "second run", "input")
        listed.append(ReportTable(header, cells, quoted=(0, 2, 3, 4)))
    listed += left_out(noise.flipped + noise.changed - len(cells), "case", "Raise --limit to list them.")
    sections = [Section(bounds_title(noise), judged), Section("Cases that vary by themselves", listed)]
    return [section for section in sections if section.blocks]


def noise_text(noise: Noise) -> str:
    sections = [section.lines() for section in noise_sections(noise)]
    return paragraphs([noise_summary(noise)], *sections)
