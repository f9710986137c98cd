"""The JSON Schema of a suite file, for editors. It is generated from the suite's model and the table of metrics."""

import re
from typing import Any

import msgspec

from workbench.gate.metrics import CHANCES, METRICS
from workbench.suite.model import Spec

SCHEMA_FILE = "suite.schema.json"


def suite_schema() -> dict[str, Any]:
    tables = msgspec.json.schema(Spec)["$defs"]
    metric = tables["Line"]["properties"]["metric"]
    metric["anyOf"] = [{"const": name, "description": found.summary} for name, found in METRICS.items()]
    metric["anyOf"] += [
        {"pattern": f"^{re.escape(name.removesuffix('K'))}[1-9][0-9]*$", "description": summary}
        for name, summary in CHANCES.items()
    ]
    # The suite's reader takes `positive = 1` for the label "1", and `also = "x"` for a list of one.
    for table, keys in (("Score", ("positive", "fallback")), ("Line", ("of",))):
        for key in keys:
            tables[table]["properties"][key]["anyOf"].append({"type": ["number", "boolean"]})
    top = tables.pop("Spec")
    top["properties"]["also"]["anyOf"].append({"type": "string"})
    return {"$schema": "http://json-schema.org/draft-07/schema#", **top, "title": "Workbench suite", "$defs": tables}


def schema_bytes() -> bytes:
    return msgspec.json.format(msgspec.json.encode(suite_schema()), indent=2) + b"\n"
