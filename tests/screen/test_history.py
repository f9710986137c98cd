"""The History pane, and dev beside the holdout."""

RULES = "candidates/rules.py"
CASES = [
    {"id": "d1", "text": "apple pie", "kind": "fruit", "split": "dev"},
    {"id": "d2", "text": "plum cake", "kind": "fruit", "split": "dev"},
    {"id": "h1", "text": "apple crumble with custard", "kind": "fruit", "split": "holdout"},
    {"id": "h2", "text": "leek tart", "kind": "veg", "split": "holdout"},
]


async def test_saves_outlast_a_restart_and_can_be_compared_pinned_and_restored(project, screen):
    project.notes(cases=CASES)
    first = project.read(RULES)
    async with screen() as seen:
        await seen.sees("dev 50%  holdout 100%", "Worst confusions on dev", "fruit → veg")
    project.replace(RULES, '"apple"', '"plum"')
    project.write(RULES, project.read(RULES) + "# apple crumble with custard\n")
    async with screen() as seen:
        await seen.sees("since last save, dev: 50% → 50%, 1 fixed, 1 broken")
        project.write(RULES, third := project.read(RULES) + "# no answer changes\n")
        await seen.press("7")
        await seen.sees("3 saves", "+1 folded", "save 1 → save 2", "✗ It broke d1", '[-"apple"-]{+"plum"+}', "(veiled)")
        assert "save 3" not in seen.text
        assert "crumble" not in seen.text
        await seen.press("enter")
        await seen.sees("2 broken · 1 fixed", "apple pie", "last passed at save 1")
        await seen.press("escape", "j")
        await seen.choose("Compare it with now")
        await seen.sees("save 1 → now", "# no answer changes+}")
        await seen.choose("Pin it")
        await seen.press("2")
        await seen.sees("holdout 50% ▼50", "save 1, which is pinned", "since save 1 · 2 broken")
        await seen.press("7")
        await seen.choose("Restore")
        await seen.sees("Enter writes it")
        await seen.press("enter")
        await seen.sees("4 saves", "holdout 100%")
        assert project.read(RULES) == first
        await seen.press("z")
        await seen.sees("Enter writes it")
        await seen.press("enter")
        await seen.until(lambda: project.read(RULES) == third)


async def test_the_branch_s_commits_are_run_and_a_widening_gap_is_said_on_top(project, screen):
    cases = [{"id": f"d{n}", "text": f"plum {n}", "kind": "fruit", "split": "dev"} for n in range(20)]
    holdout = {"id": "h3", "text": "fig roll with cream", "kind": "fruit", "split": "holdout"}
    project.notes(
        '[baseline]\ngit = "main"\n[[line]]\nmetric = "accuracy"\nmin = 0.5\n', cases=[*cases, *CASES[2:], holdout]
    )
    project.commit("Start: fig roll with cream")
    project.git("checkout", "-qb", "work")
    project.replace(RULES, '"apple" in text', '"apple" in text or "plum" in text')
    project.commit("Know plums")
    async with screen(size=(80, 24)) as seen:
        await seen.sees("passing: dev 100%", "holdout 67%", "The gap is widening: dev +100, holdout +0")
        await seen.sees("On dev, 20 of 20 cases passed. 20 cases fixed against 0 broken.")
        await seen.press("7")
        await seen.sees("2 commits", "Know plums", "Start: (veiled)", "0     20")
