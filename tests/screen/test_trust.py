"""A suspect pass, noise and the holdout's size, on the screen."""

CASES = [
    {"id": f"T{n}", "text": f"note w{n}x", "kind": "fruit" if n % 2 else "veg", "split": "dev" if n < 40 else "holdout"}
    for n in range(80)
]
REST = '[baseline]\npython = "old.py:predict"\n[[line]]\nmetric = "accuracy"\nmax_drop = 0.05\n'


async def test_a_fitted_gain_is_explained_and_noise_and_size_are_shown(project, screen):
    project.write("old.py", 'predict = lambda text: "veg"\n')
    words = [f"w{n}x" for n in range(41, 80, 2)]
    project.notes(REST, cases=CASES, code=f'predict = lambda t: "fruit" if t[5:] in {words} else "veg"\n')
    async with screen() as seen:
        await seen.says("UNDECIDED")
        await seen.sees("the holdout went from 0.50 to 1.00", "It changed by +0.500 since the baseline (95% interval")
        await seen.choose("Explain why this is not fitted")
        await seen.sees("gain on the holdout alone")
        await seen.press(*"new", "tab", *"owner", "enter")
        await seen.until(lambda: seen.lines[0].split()[0].startswith("PASS"))
        assert '"reason":"new"' in project.read("thresholds/notes.ledger.jsonl")
        await seen.choose("Measure noise")
        await seen.sees("gave the same answers twice, on 80 cases")
        await seen.press("escape")
        await seen.view("6", "Size")
        await seen.sees("Is the holdout large enough?", "117 of any label")
