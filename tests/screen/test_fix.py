from tests.analysis.test_fix import CHARGES, FIRST_MATCH, started


async def test_f_shows_the_patch_lets_a_step_be_dropped_and_writes_it(project, screen):
    dev = [*CHARGES, *((f"a card payment {it}", "billing") for it in "ab"), ("!a birthday card", "other")]
    started(project, FIRST_MATCH, dev)
    project.replace("candidates/rules.py", '"refund"', '"refund", "charge", "card"')
    before = project.read("candidates/rules.py")
    async with screen() as seen:
        await seen.sees("FAIL", "F fix")
        await seen.press("F")
        await seen.sees("PASS with this patch", "mends d4, and keeps all 4 fixes", '"extra charge", "card payment"]')
        await seen.press("down", "space")
        await seen.sees("FAIL with this patch", "must-pass cases failed: d9", '"extra charge", "card"]')
        await seen.press("space")
        await seen.sees("PASS with this patch")
        assert project.read("candidates/rules.py") == before and "nobody uses" not in seen.text
        await seen.press("enter")
        await seen.until(lambda: seen.lines[0].strip().startswith("PASS"))
        assert '"refund", "charged", "extra charge", "card payment"]' in project.read("candidates/rules.py")
        await seen.press("F")
        await seen.until(lambda: "nothing to fix" in seen.toasts)
