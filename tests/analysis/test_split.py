import pytest

from workbench.analysis.blame.split import changes, undone

# A file's name, its old text, its new text, and the new text with each edit undone in turn.
EXAMPLES = [
    ("r.py", 'X = ["a"]', 'X = ["z", "a", "b"]', ['X = ["a", "b"]', 'X = ["z", "a"]']),
    ("r.py", "X = []", 'X = ["a", "b"]', ['X = ["b"]', 'X = ["a"]']),
    ("r.py", 'X = ("a",)', 'X = ("a", "b")', ['X = ("a", )']),
    ("r.py", 'X = "a b".split()', 'X = "a b c d".split()', ['X = "a b d".split()', 'X = "a b c".split()']),
    ("r.py", 'X = ("a")', 'X = ("a, "\n "b, c")', ['X = ("a, c")', 'X = ("a, "\n "b")']),
    ("r.py", r'R = r"\b(?:a)"', r'R = r"\b(?:z|a|c d)"', [r'R = r"\b(?:a|c d)"', r'R = r"\b(?:z|a)"']),
    ("r.py", "x = a or b", "x = a and b", ["x = a or b"]),
    ("r.py", 'x = "a"', 'x = "a "', ['x = "a"']),
    ("r.py", "if a:\n  f(1)", "if z or a:\n  f(2)", ["if a:\n  f(2)", "if z or a:\n  f(1)"]),
    ("r.py", "if a:\n  x\nif b:\n  y\nz", "if b:\n  y\nif a:\n  x\nz", ["if a:\n  x\nif b:\n  y\nz"]),
    ("r.py", "X = [\n  1,  # one\n]", "X = [\n  1,  # one\n  2,  # two\n]", ["X = [\n  1,  # one\n]"]),
    ("r.py", "x = f(1, 2)  # old\n", "# new\n\nx = f(\n  1,\n  2,\n)\n", []),
    ("r.yaml", "k: a\nl:\n - x", "k: c, a\nl:\n - x\n - y", ["k: a\nl:\n - x\n - y", "k: c, a\nl:\n - x"]),
    ("r.json", '{"a": [1], "n": 1}', '{"a": [1, 2], "n": 3}', ['{"a": [1], "n": 3}', '{"a": [1, 2], "n": 1}']),
    ("r.csv", '"a, b",x\n', '"a, b, c",x\nd,y\n', ['"a, b",x\nd,y\n', '"a, b, c",x\n']),
    ("p.md", "Be brief. Don't guess.", "Be brief. Be kind. Don't guess.", ["Be brief. Don't guess."]),
    ("r.js", "const r = /a/i;", "const r = /a|b|c/i;", ["const r = /a|c/i;", "const r = /a|b/i;"]),
]


@pytest.mark.parametrize(("name", "old", "new", "expected"), EXAMPLES)
def test_each_edit_is_undone_alone(name, old, new, expected):
    assert [undone(new, change.splices) for change in changes(name, old, new)] == expected
