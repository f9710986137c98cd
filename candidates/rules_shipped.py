"""The keyword rules in production: the baseline. Edit rules.py, and leave these as they shipped."""

import re

CATEGORIES = {
    "bug": "crash, error, freez, export, sync",
    "how-to": "how do i, how can i, is there a, is it possible, where do i, can i",
    "access": "password, login, log in, sign in, signed in, locked out, permission, two-factor, user, code",
    "billing": "invoice, bill, fee, payout, subscription, refund, chargeback, charged, bank, paid, money",
    "hardware": "printer, reader, scanner, drawer, terminal, battery, display",
}
URGENT = "cannot take payments, fraud, hacked, not me, breach, burning"
CAN_WAIT = "no rush, not urgent"


def hits(phrases, text):
    """How many of the comma-separated phrases begin a word of the text."""
    return sum(bool(re.search(rf"\b{re.escape(phrase.strip())}", text)) for phrase in phrases.split(","))


def predict(ticket):
    text = ticket.lower()
    category = max(CATEGORIES, key=lambda name: hits(CATEGORIES[name], text))  # no hit at all: the first, "bug"
    if hits(CAN_WAIT, text):
        priority = "low"
    elif hits(URGENT, text):
        priority = "urgent"
    else:
        priority = "low" if category == "how-to" else "normal"
    return {"category": category, "priority": priority}


predict.version = "rules-1.0"
