"""Stored answers, where a paid system reads a file of its own for each case."""

from tests.conftest import RULES
from workbench.run.pipeline import Pipeline
from workbench.suite.find import find_suite
from workbench.systems.source import Job


def test_the_store_grows_with_the_cases_and_lapses_with_their_files(project):
    rows = [{"id": n, "text": f"{n}.txt", "kind": "fruit"} for n in range(60)]
    for row in rows:
        project.write(f"scans/{row['text']}", "apple")
    reads = "def predict(name):\n    open('../calls', 'a').write('.')\n    return sort(open('scans/' + name).read())"
    project.notes(cases=rows, code=RULES.replace("predict", "sort") + reads, candidate="paid = true")

    def run():
        project.write("../calls", "")
        with Pipeline(find_suite(None)) as pipeline:
            return pipeline.run(Job(reuse=True)).line("accuracy").value, len(project.read("../calls"))

    assert run() == (1, 60)
    assert sum(path.read_text().count("scans/") for path in project.root.glob(".workbench/answers/*/*")) == 60
    assert run() == (1, 0)
    project.write("scans/50.txt", "leek")
    value, calls = run()
    assert value == 59 / 60 and calls >= 10
    assert run() == (59 / 60, 0)
    # Answers below a damaged head would otherwise outlive a change to the file that the head listed.
    for path in project.root.glob(".workbench/answers/*/*"):
        path.write_text(path.read_text().replace('"scans/20.txt":', '"scans/20.txt"'))
    project.write("scans/20.txt", "leek")
    assert run()[0] == 58 / 60
