"""What `workbench diff --noise` prints."""

from workbench.base.words import count, one_line
from workbench.reports.layout import Block, Note, ReportTable, Section, left_out
from workbench.result.noise import Noise

_MOST_BOUNDS = 40
ADVICE = (
    "Noise never excuses a failed line. Make the system steadier, raise `attempts` and set `passes_when`, "
    "add cases, or loosen the bound."
)


def noise_summary(noise: Noise) -> str:
    system = f"The {noise.role} ({one_line(noise.system, 60)})"
    if not noise.flipped + noise.changed:
        return f"{system} gave the same answers twice, on {count(noise.cases, 'case')}."
    changed = f", and {noise.changed:,} more changed their answer" if noise.changed else ""
    return f"{system} varies: {noise.flipped:,} of {count(noise.cases, 'case')} flipped between two runs{changed}."


def noise_sections(noise: Noise) -> list[Section]:
    """The bounds that the noise touches, and the cases that vary."""
    bounds = [bound for bound in noise.bounds if bound.noise > 1e-9]
    rows = [
        [it.line, f"{it.bound} = {it.value:g}", f"±{it.noise:.2g}", "tighter than the noise" if it.tighter else ""]
        for it in bounds[:_MOST_BOUNDS]
    ]
    tones = ["warn" if bound.tighter else None for bound in bounds[:_MOST_BOUNDS]]
    tighter = sum(bound.tighter for bound in bounds)
    judged: list[Block] = [ReportTable(("line", "bound", "noise", ""), rows, tones, numbers=(2,))] if rows else []
    judged += left_out(len(bounds) - len(rows), "bound")
    if tighter:
        judged.append(Note(ADVICE, "dim"))
    title = "No bound is tighter than the noise"
    if tighter:
        title = f"{count(tighter, 'bound is', 'bounds are')} tighter than the noise"
    cells = [
        [it.id, it.split or "", it.first, it.second, "(veiled)" if it.text is None else it.text] for it in noise.varying
    ]
    header = ("case", "split", "first run", "second run", "input")
    listed: list[Block] = [ReportTable(header, cells, quoted=(0, 2, 3, 4))] if cells else []
    listed += left_out(noise.flipped + noise.changed - len(cells), "case", "Raise --limit to list them.")
    sections = [Section(title, judged), Section("Cases that vary by themselves", listed)]
    return [section for section in sections if section.blocks]


def noise_text(noise: Noise) -> str:
    return "\n\n".join([noise_summary(noise), *("\n".join(section.lines()) for section in noise_sections(noise))])
