"""The gate's report as Markdown, for a pull request comment or a step summary."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape

from workbench.base.words import count, one_line
from workbench.gate.status import RANK
from workbench.reports.causes import merged_problems
from workbench.reports.content.build import content_of
from workbench.reports.layout import SIGNS, Note, Section, printable_patch
from workbench.reports.markup import code, line_start, longest_backticks, markdown_table, prose, sentence
from workbench.reports.report import Report

MOST_BYTES = 60_000
"""GitHub refuses a comment of more than 65,536 characters, and a step summary of more than 1 MiB."""
MARKER = "<!-- workbench gate -->"
_VERDICT_SIGNS = {"pass": "✅", "fail": "❌", "undecided": "❓", "error": "⚠️"}


def markdown(reports: Sequence[Report]) -> bytes:
    reports = sorted(reports, key=lambda report: RANK[report.verdict])
    top = [MARKER]
    if len(reports) > 1:
        top.append(f"**{verdict_counts(reports)}**")
    for most in (10, 3, 1):  # Lists get shorter until the report fits.
        parts = [_joined(_suite(report, most)) for report in reports]
        if sum(map(len, parts)) < MOST_BYTES:
            break
    fitting = []
    size = 0
    for part in parts:
        size += len(part)
        if size < MOST_BYTES:
            fitting.append(part)
    rest = len(parts) - len(fitting)
    end = [f"Left out for size: {count(rest, 'suite')}. The JSON report has them."] if rest else []
    return b"".join([_joined(top), *fitting, _joined(end)]).rstrip() + b"\n"


def verdict_counts(reports: Sequence[Report]) -> str:
    verdicts = [report.verdict for report in reports]
    counts = ", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in dict.fromkeys(verdicts))
    return f"{count(len(reports), 'suite')}: {counts}."


def _joined(blocks: Iterable[str]) -> bytes:
    return "".join(f"{block}\n\n" for block in blocks if block).encode()


def _suite(report: Report, most: int) -> Iterator[str]:
    content = content_of(report, most)
    notes = [prose(note, 120) for note in report.notes]
    word = ", ".join([report.verdict.upper(), *notes])
    yield f"## {_VERDICT_SIGNS[report.verdict]} {word}: {prose(report.facts[0], 100)}"
    causes = report.all_causes(most)
    if causes:
        yield f"**Why:** {sentence(causes[0], 800)}"
    problems = set(merged_problems(report.problems, report.rows))
    other_causes = []
    for cause in causes[1:]:
        tone = report.verdict if cause in problems else None
        other_causes.append(Note(cause, tone))
    yield _bullets([*other_causes, *content.scores])
    for section in content.sections:
        yield from _section(section)
    footer = filter(None, [" · ".join(report.facts[1:]), *content.footer])
    yield "\n".join(f"<sub>{sentence(line)}</sub><br>" for line in footer)


def _section(section: Section) -> Iterator[str]:
    title = prose(section.title)
    if not section.folded:
        yield f"### {title}"
    else:
        # Markdown is not read inside <summary>, so a title that needs a code span becomes <code>.
        summary = escape(title)
        if "`" in title:
            summary = f"<code>{escape(one_line(section.title, 200))}</code>"
        yield f"<details><summary>{summary}</summary>"
    notes: list[Note] = []
    for block in section.blocks:
        if isinstance(block, Note):
            notes.append(block)
        else:
            yield _bullets(notes)
            yield markdown_table(block)
            notes = []
    yield _bullets(notes)
    if section.patch:
        # The fence is longer than any run of backticks in the patch, which therefore cannot end it.
        fence = "`" * max(3, longest_backticks(section.patch) + 1)
        yield f"{fence}diff\n{printable_patch(section.patch)}{fence}"
    if section.folded:
        yield "</details>"


def _bullets(notes: list[Note]) -> str:
    """A list of notes. A single dim note is set in small print instead."""
    if len(notes) == 1 and notes[0].tone == "dim":
        return f"<sub>{sentence(notes[0].text, 800)}</sub>"
    lines = []
    for note in notes:
        lines.append(_bullet(note))
        written = code if note.details_are_code else line_start
        lines += [f"  - {written(text, 240)}" for text in note.details]
    return "\n".join(lines)


def _bullet(note: Note) -> str:
    sign = "⚠️" if note.tone == "warn" else SIGNS.get(note.tone or "")
    if note.quoted:
        before, quoted, after = note.text.partition(note.quoted)
        parts = [line_start(before, 800), code(quoted, 400), sentence(after, 800)]
    else:
        parts = [line_start(note.text, 800)]
    return " ".join(filter(None, ["-", sign, *parts]))
