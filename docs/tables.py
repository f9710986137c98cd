"""Fills the reference pages' tables from the code's own. `make docs` runs it, and a test holds the pages to it."""

import re
from pathlib import Path
from pkgutil import resolve_name

import msgspec
import typer

from workbench.cli.main import COMMANDS, application
from workbench.cli.options import OVERRIDES_HEADING
from workbench.gate.metrics import CHANCES, METRICS
from workbench.suite.model import Spec
from workbench.tui.keys.help import everywhere, keys_of
from workbench.tui.panes.table import PANES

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
        shown = "" if default in (None, [], {}, (), False) else f"`{msgspec.json.encode(default).decode()}`"
        rows.append([f"`{key}`", about(each), "required" if key in schema["required"] else shown])
    return table(["Key", "Meaning", "Default"], rows)


def metrics(_):
    def needs(metric):
        found = {"labels": "`label`", "scores": "`[score]`"}.get(metric.over, "")
        return found + ', and `of` or `per = "label"`' * metric.one_class

    rows = [[f"`{name}`", metric.summary, needs(metric), "yes" * metric.share] for name, metric in METRICS.items()]
    rows += [[f"`{name}`", summary, "`attempts` of K or more", ""] for name, summary in CHANCES.items()]
    return table(["Metric", "Meaning", "Needs", "A share"], rows)


def commands(_):
    group = typer.main.get_command(application([name for names in COMMANDS.values() for name in names]))
    parts, shared = [], {}
    for name, command in group.commands.items():
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        options = [each for each in command.params if each.param_type_name == "option" and not each.hidden]
        overrides = [each for each in options if each.rich_help_panel == OVERRIDES_HEADING]
        shared |= {each.opts[0]: each for each in overrides}
        usage = " ".join([name, *(each.metavar or each.name.upper() for each in arguments)])
        rows = [
            [f"`{each.metavar or each.name.upper()}`", each.help]
            for each in arguments
            if "SUITE" not in usage or each != arguments[0]
        ]
        rows += [_option(each) for each in options if each not in overrides]
        rows += [[", ".join(f"`{each.opts[0]}`" for each in overrides), "[Overrides](#overrides)"]] if overrides else []
        about = " ".join(command.help.split())
        parts.append(f"## {usage}\n\n{about}\n" + ("\n" + table(["Option", "Meaning"], rows) if rows else ""))
    return "\n".join([*parts, "## Overrides\n\n" + table(["Option", "Meaning"], map(_option, shared.values()))])


def _option(option):
    name = " / ".join([option.opts[0], *option.secondary_opts])
    return [f"`{name}{'' if option.is_flag else ' ' + (option.metavar or option.name.upper())}`", option.help or ""]


def actions(_):
    digits = [(str(number), f"{pane.title}: {pane.about.lower()}") for number, pane in enumerate(PANES, 1)]
    return table(["Key", "Does"], [[f"`{key}`", about] for key, about in (*digits, *everywhere())])


def panes(_):
    rows = [[pane.title, f"`{key}`", about] for pane in PANES for key, about in keys_of(resolve_name(pane.target))]
    return table(["Pane", "Key", "Does"], rows)


def filled(text):
    makers = {make.__name__: make for make in (keys, metrics, commands, actions, panes)}
    return BLOCK.sub(lambda found: found[1] + makers[found[2]](found[3]) + found[4], text)


if __name__ == "__main__":
    for page in Path(__file__).parent.glob("*.md"):
        page.write_text(filled(page.read_text()))
