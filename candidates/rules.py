"""Keyword rules that route the help-desk tickets of a till maker: the candidate. Edit, save, and watch the gate."""

import re

CATEGORIES = {
    "bug": "crash, error, freez, export, sync",
    "how-to": "how do i, how can i, how should, is there a, is it possible, where do i, can i, best way, do you have",
    "access": "password, login, log in, sign in, sign-, signed in, locked out, permission, two-factor, user, code, "
    "admin, verification, my pin, access, session",
    "billing": "invoice, bill, fee, payout, subscription, refund, chargeback, charged, bank, paid, money, "
    "statement, settlement, pricing, contract, renew",
    "hardware": "printer, reader, scanner, drawer, terminal, battery, display, dock, plug, keypad, touchscreen, power",
}
URGENT = "cannot take payments, fraud, hacked, not me, breach, burning, sparks, stolen, phishing, customers are w"
CAN_WAIT = "no rush, not urgent, no hurry, when you have a moment, just curious, cosmetic, question"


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


predict.version = "rules-1.1"
