import py_compile
import sys

import pytest

from tests.conftest import NOTES
from workbench.analysis import variant_runner
from workbench.analysis.control import ControlFails
from workbench.analysis.variant_gate import variant_verdicts
from workbench.analysis.variants import Variant, Variants
from workbench.run.pipeline import Pipeline
from workbench.systems.cost import NeedsApproval
from workbench.systems.job import Cancelled, Job

RULES = "candidates/rules.py"
READERS = {
    "beside": 'pathlib.Path(__file__).resolve().with_name("words.txt").read_text()',
    "relative": 'open("candidates/words.txt").read()',
    "absolute": 'open("ROOT/candidates/words.txt").read()',
    "child": 'subprocess.check_output(["cat", "candidates/words.txt"], text=True)',
}
READING = 'import pathlib, subprocess\nWORD = {}\npredict = lambda text: "fruit" if WORD in text else "veg"\n'


@pytest.fixture
def variants_of():
    opened = []

    def start(path):
        opened.append(pipeline := Pipeline(path, every_split=True))
        opened.append(Variants(pipeline.gate(pipeline.read_suite(), Job()), pipeline.forks))
        return opened[-1]

    yield start
    for each in reversed(opened):
        each.close()


def run_all(variants, chosen, job):
    return list(variants.run(chosen, job))


def passes(tried):
    return tried.failure or tried.cases["ok"].to_list()


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_each_variant_is_graded_on_its_own_cases(project, variants_of):
    variants = variants_of(project.notes())
    pie = {RULES: variants.files[RULES].replace(b"apple", b"pie")}
    leek = {RULES: variants.files[RULES].replace(b"apple", b"leek")}
    tried = run_all(variants, [Variant(pie), Variant(pie, [1, 0]), Variant({}), Variant(leek)], Job())
    assert [passes(each) for each in tried] == [[True, False, True, True], [False, True], [True] * 4, [False] * 4]
    assert tried[1].cases["case"].to_list() == [1, 0]
    assert dict(variant_verdicts(variants, [pie, leek], Job())) == {0: "pass", 1: "fail"}


@pytest.mark.parametrize("reader", READERS)
def test_a_data_file_is_changed_however_it_is_read(project, variants_of, reader):
    project.write("candidates/words.txt", "apple")
    variants = variants_of(project.notes(code=READING.format(READERS[reader]).replace("ROOT", str(project.root))))
    assert variants.files["candidates/words.txt"] == b"apple"
    tried = run_all(variants, [Variant({"candidates/words.txt": b"jam"}, [0, 1]), Variant({}, [0, 1])], Job())
    assert [passes(each) for each in tried] == [[False, True], [True, True]]


def test_a_command_sees_the_change_through_a_module_that_it_imports(project, variants_of):
    path = project.notes(candidate='watch = ["candidates/*.py"]')
    serve = "import json, sys, rules\nfor line in sys.stdin:\n    print(json.dumps(rules.predict(json.loads(line))))\n"
    project.write("candidates/serve.py", serve)
    project.replace(path, f'python = "{RULES}:predict"', f'command = ["{sys.executable}", "candidates/serve.py"]')
    variants = variants_of(path)
    [tried] = run_all(variants, [Variant({RULES: variants.files[RULES].replace(b"apple", b"pie")})], Job())
    assert passes(tried) == [True, False, True, True]


def test_what_a_variant_writes_reaches_neither_the_working_tree_nor_the_next_variant(project, variants_of):
    project.write("logs/calls.txt", "none")
    variants = variants_of(project.notes())
    before = contents(project.root)
    writer = f"""import os
assert open("logs/calls.txt").read() == "none" and not os.path.exists("logs/new.txt")
open("logs/calls.txt", "a").write("more")
open("{project.root}/logs/new.txt", "w").write("new")
os.system("echo more >> thresholds/notes.toml; rm cases/notes.jsonl")
predict = lambda text: "veg"
"""
    tried = run_all(variants, [Variant({RULES: writer.encode()}, [2])] * 3, Job())
    assert [passes(each) for each in tried] == [[True]] * 3
    assert contents(project.root) == before


def test_a_variant_that_does_not_load_crashes_or_hangs_costs_only_itself(project, variants_of, monkeypatch):
    cases = NOTES + [{"id": f"more-{number}", "text": f"leek {number}", "kind": "veg"} for number in range(6)]
    variants = variants_of(project.notes(cases=cases))
    with monkeypatch.context() as impatient:
        impatient.setattr(variant_runner, "SPARE_SECONDS", 0.1)
        assert passes(run_all(variants, [Variant({RULES: b"import time\ntime.sleep(600)"})], Job())[0]) == "it hangs"
    crash = b'import os\npredict = lambda text: os._exit(3) if "jam" in text else "fruit"'
    texts = [b"def (", crash, variants.files[RULES]]
    tried = run_all(variants, [Variant({RULES: text}, [0, 1]) for text in texts], Job())
    assert [passes(each) for each in tried] == ["it does not load", [True, False], [True, True]]
    assert tried[1].cases["error"][1] == "exited with code 3"


def test_a_slow_load_is_no_hang_where_few_cases_give_no_pace(project, variants_of, monkeypatch):
    monkeypatch.setattr(variant_runner, "SPARE_SECONDS", 0.1)
    variants = variants_of(project.notes(code='import time\ntime.sleep(0.3)\npredict = lambda text: "fruit"\n'))
    assert passes(run_all(variants, [Variant({}, [0, 2])], Job())[0]) == [True, False]


def test_a_job_cancels_a_variant_that_is_running(project, variants_of):
    variants = variants_of(project.notes())
    job = Job(lambda *_: job.cancelled.set())
    with pytest.raises(Cancelled):
        run_all(variants, [Variant({RULES: b"import time\ntime.sleep(60)"})], job)
    assert passes(run_all(variants, [Variant({})], Job())[0]) == [True] * 4


def test_a_paid_system_says_what_it_would_cost(project, variants_of):
    variants = variants_of(project.notes(candidate="paid = true"))
    with pytest.raises(NeedsApproval) as caught:
        run_all(variants, [Variant({}), Variant({}, [0])], Job(spend=False))
    assert (caught.value.calls, caught.value.paid) == (5 + 4, True)  # The control asks about each case once more.


@pytest.mark.parametrize("name", ["cases/notes.jsonl", "copy.txt"])
def test_a_variant_that_learns_from_the_cases_is_not_given_the_holdout(project, variants_of, name):
    cases = [{"id": text, "text": text, "kind": "fruit", "split": text} for text in ("dev", "holdout")]
    learner = 'import json\nknown = {c["text"]: c["kind"] for c in map(json.loads, open(NAME))}\n'
    learner = learner.replace("NAME", repr(name))
    project.write("copy.txt", cases)
    variants = variants_of(project.notes(cases=cases, code=learner + 'predict = lambda text: known.get(text, "veg")'))
    assert list(variants.files) == [RULES]
    assert passes(run_all(variants, [Variant({})], Job())[0]) == [True, False]


def test_a_variant_is_never_loaded_from_the_working_tree_s_bytecode(project, variants_of):
    path = project.notes()
    py_compile.compile(project.root / RULES, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    variants = variants_of(path)
    [tried] = run_all(variants, [Variant({RULES: variants.files[RULES].replace(b"apple", b"leek")})], Job())
    assert passes(tried) == [False] * 4


def test_a_pattern_that_one_variant_compiled_is_ready_in_the_next_and_a_changed_one_still_counts(project, variants_of):
    path = project.notes()
    source = 'import re\nWORD = re.compile("apple")\npredict = lambda text: "fruit" if WORD.search(text) else "veg"\n'
    project.write(RULES, source)
    variants = variants_of(path)
    run_all(variants, [Variant({})], Job())
    needs_it_ready = b'import re\nassert any(key[1] == "apple" for key in re._cache)\n' + source.encode()
    changed = source.replace("apple", "leek").encode()
    tried = run_all(variants, [Variant({RULES: needs_it_ready}), Variant({RULES: changed})], Job())
    assert [passes(each) for each in tried] == [[True] * 4, [False] * 4]


def test_a_control_that_was_started_early_is_checked_before_any_result(project, variants_of):
    path = project.notes()
    project.write(RULES, f'import os\npredict = lambda text: "fruit" if os.getcwd() == "{project.root}" else "veg"\n')
    variants = variants_of(path)
    variants.start_control(variants.original.request.wanted.arg_true())
    for _ in range(2):
        with pytest.raises(ControlFails, match="answers 4 cases otherwise"):
            next(variants.run([Variant({})], Job()))


def test_a_case_that_depends_on_the_one_before_it_counts_as_varying(project, variants_of):
    code = (
        'last = "veg"\ndef predict(text):\n    global last\n'
        '    last = {"apple": "fruit", "leek": "veg"}.get(text, last)\n    return last\n'
    )
    labels = {"apple": "fruit", "the same again": "fruit", "leek": "veg"}
    variants = variants_of(project.notes(code=code, cases=[{"text": text, "kind": labels[text]} for text in labels]))
    run_all(variants, [Variant({}, [0, 2]), Variant({}, [1])], Job())
    assert variants.varying.to_list() == [1]
