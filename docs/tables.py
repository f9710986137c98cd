"""Fills the reference pages' tables from the code's own. `make docs` runs it, and a test holds the pages to it."""

import re
from pathlib import Path

import msgspec
import typer

from workbench.cli.main import COMMANDS, application
from workbench.cli.options import OVERRIDES_HEADING
from workbench.gate.metrics import CHANCES, METRICS
from workbench.suite.model import Spec
from workbench.tui.help import key_table
from workbench.tui.panes import PANES

BLOCK = re.compile(r"(<!-- table: (\w+) ?([\w.:]*) -->\n).*?(<!-- end -->)", re.DOTALL)
SHARED_FLAGS = ("--json", "--fresh")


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


def all_commands():
    names = [name for names in COMMANDS.values() for name in names]
    return typer.main.get_command(application(names)).commands


def commands(_):
    by_name = all_commands()
    parts = []
    for heading, names in COMMANDS.items():
        rows = [[f"`{name}`", by_name[name].help.splitlines()[0]] for name in names]
        parts.append(f"## {heading}\n\n{table(['Command', 'Does'], rows)}")
    return "\n".join(parts)


def is_shared(option):
    """Whether the option means the same in every command that has it, so that it is described once."""
    return option.opts[0] in SHARED_FLAGS or option.rich_help_panel == OVERRIDES_HEADING


def option_row(option):
    typed = " / ".join([*option.opts, *option.secondary_opts])
    if not option.is_flag:
        choices = getattr(option.type, "choices", None)
        typed += " " + ("|".join(choices) if choices else option.metavar or "VALUE")
    meaning = option.help
    if option.default and not option.is_flag:
        meaning += f" Default: {option.default}."
    return [f"`{typed}`", meaning]


def options_of(command):
    return [each for each in command.params if each.param_type_name == "option"]


def shared_options(_):
    rows = {}
    for command in all_commands().values():
        for option in filter(is_shared, options_of(command)):
            rows.setdefault(option.opts[0], option_row(option))
    return table(["Option", "Meaning"], [rows[flag] for flag in sorted(rows)])


def options(_):
    parts = []
    for name, command in all_commands().items():
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        usage = " ".join(["workbench", name, *(each.metavar or each.name.upper() for each in arguments)])
        parts.append(f"## {name}\n\n`{usage}`\n\n{command.help}\n")
        own = [option_row(option) for option in options_of(command) if not is_shared(option)]
        if own:
            parts.append(table(["Option", "Meaning"], own))
        shared = [f"`{option.opts[0]}`" for option in options_of(command) if is_shared(option)]
        if shared:
            parts.append(f"[Shared options](#shared-options): {', '.join(shared)}.\n")
    return "\n".join(parts)


def actions(_):
    digits = [(str(number), f"{pane.title}: {pane.about.lower()}") for number, pane in enumerate(PANES, 1)]
    return table(["Key", "Does"], [[f"`{key}`", about] for key, about in (*digits, *key_table())])


def filled(text):
    makers = {make.__name__: make for make in (keys, metrics, commands, shared_options, options, actions)}
    return BLOCK.sub(lambda found: found[1] + makers[found[2]](found[3]) + found[4], text)


if __name__ == "__main__":
    for page in Path(__file__).parent.glob("*.md"):
        page.write_text(filled(page.read_text()))
