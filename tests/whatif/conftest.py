import pytest

from tests.screen.conftest import screen  # noqa: F401

SCORE = '[score]\npositive = "yes"\nthreshold = 0.7  # a guess\n'
LINES = '[[line]]\nmetric = "recall"\nmin = 0.75  # agreed\n\n[[line]]\nmetric = "precision"\nmin = 0.8\n'
# Recall holds up to 0.5 on both splits. Precision holds above 0.3 on dev, and above 0.2 on the holdout.
LADDERS = {
    "dev": {"yes": [0.4, 0.5, 0.8, 0.9], "no": [0.1, 0.2, 0.3, 0.35]},
    "holdout": {"yes": [0.4, 0.5, 0.8, 0.9], "no": [0.05, 0.1, 0.2, 0.3]},
}


@pytest.fixture
def ladder(project):
    """Writes the suite `set`: eight cases in each split, whose scores are a column."""

    def write(rest=LINES, *, score=SCORE, candidate="", splits=("dev", "holdout"), scale=1):
        cases = [
            {
                "id": f"{split[0]}{label[0]}{at}",
                "split": split,
                "text": f"{'secret' if split == 'holdout' else '[b]plain'} {label} {at}",
                "truth": label,
                "risk": risk * scale,
                "region": "North" if at else "=south",
            }
            for split in splits
            for label, risks in LADDERS[split].items()
            for at, risk in enumerate(risks)
        ]
        project.write("cases/set.jsonl", cases)
        head = 'cases = "cases/set.jsonl"\ninput = "text"\nlabel = "truth"\n'
        system = f'[candidate]\ncolumns = {{score = "risk"}}\n{candidate}\n'
        return project.write("thresholds/set.toml", "\n".join([head, score, system, rest]))

    return write
