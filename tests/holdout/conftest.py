"""A project of 120 tickets. A third say "refund" and a third "invoice", which both mean billing."""

import random

import pytest

ACCURACY = '[[line]]\nmetric = "accuracy"\nmin = 0.9\n'
BASELINE = '[baseline]\ngit = "main"\n'


class Tickets:
    def __init__(self, project):
        self.project, chance = project, random.Random(1)

        def words():
            return " ".join("".join(chance.choices("bcdghklmpstwz", k=6)) for _ in range(2))

        self.cases = [
            {
                "id": f"T{number:03}",
                "text": f"{words()} {topic} {words()}",
                "kind": "other" if topic == "hello" else "billing",
                "split": "dev" if number < 60 else "holdout",
            }
            for number, topic in enumerate(["refund", "invoice", "hello"] * 40)
        ]
        self.refunds = [it["text"] for it in self.cases if "refund" in it["text"] and it["split"] == "holdout"]

    @staticmethod
    def code(*phrases):
        return (
            f'BILLING = {list(phrases)}\npredict = lambda t: "billing" if any(w in t for w in BILLING) else "other"\n'
        )

    def start(self, *phrases, rest=BASELINE + ACCURACY, **more):
        self.project.notes(rest, cases=self.cases, code=self.code(*phrases), **more)
        self.project.commit()

    def edit(self, *phrases):
        self.project.write("candidates/rules.py", self.code(*phrases))

    def fit(self):
        """Adds one word of each holdout refund, which mends all of those and none on dev."""
        self.edit("invoice", *(text.split()[0] for text in self.refunds))


@pytest.fixture
def tickets(project):
    return Tickets(project)
