"""Fills the reference pages' tables from the code's own. `make docs` runs it, and a test holds the pages to it."""

import re
from pathlib import Path

import msgspec
import typer

from workbench.cli.main import COMMANDS, application
from workbench.gate.metrics import CHANCES, METRICS
from workbench.suite.model import Spec
from workbench.tui.help import key_table
from workbench.tui.panes import PANES

BLOCK = re.compile(r"(<!-- table: (\w+) ?([\w.:]*) -->\n).*?(<!-- end -->)", re.DOTALL)


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines)


def keys(name):
    def about(schema):
        return schema.get("description") or next(filter(None, map(about, schema.get("anyOf", ()))), "")

    schema = msgspec.json.schema(Spec)["$defs"][name]
    rows = []
    for key, each in schema["properties"].items():
        default = each.get("default")
        note = ". Required" if key in schema["required"] else ""
        if default:
            note = f". Default: `{msgspec.json.encode(default).decode()}`"
        rows.append([f"`{key}`", about(each) + note])
    return table(["Key", "Meaning"], rows)


def metrics(_):
    summaries = {name: metric.summary for name, metric in METRICS.items()} | CHANCES
    return table(["Metric", "Meaning"], [[f"`{name}`", summary] for name, summary in summaries.items()])


def commands(_):
    group = typer.main.get_command(application([name for names in COMMANDS.values() for name in names]))
    parts = []
    for heading, names in COMMANDS.items():
        rows = [[f"`{name}`", group.commands[name].help.splitlines()[0]] for name in names]
        parts.append(f"## {heading}\n\n{table(['Command', 'Does'], rows)}")
    return "\n".join(parts)


def actions(_):
    digits = [(str(number), f"{pane.title}: {pane.about.lower()}") for number, pane in enumerate(PANES, 1)]
    return table(["Key", "Does"], [[f"`{key}`", about] for key, about in (*digits, *key_table())])


def filled(text):
    makers = {make.__name__: make for make in (keys, metrics, commands, actions)}
    return BLOCK.sub(lambda found: found[1] + makers[found[2]](found[3]) + found[4], text)


if __name__ == "__main__":
    for page in Path(__file__).parent.glob("*.md"):
        page.write_text(filled(page.read_text()))
