from tests.analysis.test_themes import suite


async def test_a_theme_is_shown_with_examples_and_leads_to_its_cases(project, screen):
    suite(project, lambda row: "fee" in row["text"] and row["truth"] == "b")
    async with screen(size=(80, 24)) as seen:
        await seen.view("2", "Themes")
        await seen.sees("labelled “b” and with the word “fee”", "100%", "Every broken case outside the holdout")
        theme = seen.shown_view.rows.item
        await seen.press("enter")
        await seen.until(lambda: seen.shown_view.title != "Themes" and seen.shown_view.rows.count == theme.inside)
