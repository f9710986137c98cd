"""A folder with a folder for each label, and one text file for each case. Folders for splits may come between."""

import glob
import re
from pathlib import PurePath

from msgspec import structs

from workbench.base import limits
from workbench.base.errors import InputError
from workbench.base.tracked_files import TrackedFiles
from workbench.cases.formats.tidy import decode_text
from workbench.cases.formats.values import table_of
from workbench.cases.table import Table
from workbench.suite.reading import ReadOptions

_SPLIT = re.compile(r"(?i)train|dev|val|valid|validation|test|eval|holdout")


def read(tracked: TrackedFiles, name: str, options: ReadOptions) -> Table:
    """A case's id is its file's path. A file beside the labels' folders, such as a README, is skipped."""
    files = tracked.matching(f"{glob.escape(name)}/*/**")
    paths = [PurePath(file).relative_to(name) for file in files]
    by_split = bool(paths) and all(_SPLIT.fullmatch(path.parts[0]) for path in paths)
    depth = 2 if by_split else 1
    rows = []
    for path in paths:
        *folders, _ = path.parts
        file = str(name / path)
        if len(folders) > depth:
            raise InputError("this file is in a folder within a label's folder, so its label is unclear", file)
        if by_split and len(folders) == 1:
            continue
        row = {"id": path.as_posix(), "text": _text_of(tracked, file, options), "label": folders[-1]}
        if by_split:
            row["split"] = folders[0]
        rows.append(row)
    if not rows:
        raise InputError("this folder has no folders of text files, one for each label", name)
    table = table_of(rows, name, lambda row: 0)
    return structs.replace(table, export="a folder for each label", answers=("label",))


def _text_of(tracked: TrackedFiles, file: str, options: ReadOptions) -> str:
    data = tracked.read(file, limits.CELL_BYTES)
    is_utf16 = data.startswith((b"\xff\xfe", b"\xfe\xff"))
    if b"\0" in data[:1000] and not is_utf16:
        raise InputError("this is not text. A label's folder holds one text file for each case.", file)
    return decode_text(data, file, options.encoding).strip()
