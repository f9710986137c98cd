from tests.gate.generated import line, recorded


def test_each_way_in_which_a_case_can_flip(project):
    # Each has the old and the new answer, as a label and a tone. The right answer is "ac".
    flips = {
        ("ac", "ac"): None,
        ("bc", "bc"): None,
        ("ac", "bc"): "broken",
        ("ac", "ad"): "broken",
        ("ac", ""): "broken",
        ("bc", "ac"): "fixed",
        ("bc", "xc"): "changed",
        ("bd", "be"): "changed",
        ("bc", ""): "changed",
        ("", "ac"): None,
    }
    for side, name in enumerate(("old", "new")):
        given = [(at, pair[side]) for at, pair in enumerate(flips) if pair[side]]
        project.write(f"{name}.jsonl", [{"id": at, "label": label, "tone": tone} for at, (label, tone) in given])
    rows = [{"id": at, "truth": "a", "tone": "c"} for at in range(len(flips))]
    systems = 'answers = "new.jsonl"\n[baseline]\nanswers = "old.jsonl"\n'
    recorded(project, rows, systems + line("accuracy", min=0), "", 'also = ["tone"]')
    assert project.gate().gate.flips.to_list() == list(flips.values())


def test_an_output_counts_as_changed_only_where_no_label_is_graded(project):
    rows = [
        {"id": 1, "truth": "a", "answer": "a", "new": "one", "old": "two"},
        {"id": 2, "answer": "a", "new": "one", "old": "two"},
        {"id": 3, "answer": "a", "new": "one", "old": "one"},
    ]
    rest = '[baseline]\ncolumns = {label = "answer", output = "old"}\n[[check]]\nname = "c"\nregex = "."\n'
    recorded(project, rows, rest + line("pass_rate", min=0), 'label = "answer", output = "new"')
    assert project.gate().gate.flips.to_list() == [None, "changed", None]
