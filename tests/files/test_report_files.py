"""A slip in a report's name must lose nothing."""

import io
import zipfile

import pytest

from workbench.base.errors import InputError
from workbench.base.journal import past_changes
from workbench.cli.report_files import check_report_files, write_report


def zipped(name):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, "text")
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "is_kept"),
    [
        (b'{"format": 1, "suite": "notes"}', False),
        (b'{"format": 1}', True),
        (b'{"suite": "notes"}', True),
        (zipped("<!-- workbench gate -->"), True),
    ],
    ids=range(4),
)
def test_only_an_earlier_report_is_replaced_without_a_copy(project, content, is_kept):
    project.notes()
    path = project.write("out.bin", content)
    write_report(path, b"new")
    assert (path.read_bytes(), bool(list(past_changes(project.root)))) == (b"new", is_kept)


@pytest.mark.parametrize(
    ("names", "says"), [(["a.out", "a.out"], "the same file"), (["cases"], "is a folder"), (["f/a"], "under a file")]
)
def test_a_report_that_cannot_be_written_is_refused_before_the_run(project, names, says):
    project.notes()
    project.write("f", "")
    with pytest.raises(InputError, match=says):
        check_report_files({str(at): project.root / name for at, name in enumerate(names)})
