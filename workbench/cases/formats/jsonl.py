"""JSON Lines at Polars' speed."""

from workbench.cases.formats import documents
from workbench.cases.table import Table


def read(data: bytes, name: str) -> Table:
    return documents.read_text(data.decode(), name)
