"""Understands what a cashier says to the till: an intent, and its slots. This is what tills run today."""

import re

INTENTS = {
    "refund": "refund, give back",
    "discount": "percent, discount, half price",
    "remove_item": "remove, take off, cancel",
    "check_stock": "in stock, left, do we have, how many",
    "check_price": "how much, price, cost",
    "move_table": "move, transfer, switch",
    "pay": "pay, bill, settle, charge",
    "add_item": "add, another, ring up, put, one more",
}
SLOTS = {
    "item": r"\b(flat white|espresso|latte|tea|muffin|croissant|brownie|soup)s?\b",
    "quantity": r"(?<!table )\b(two|three|four|five|six)\b(?! percent)",
    "table": r"\btable (\w+)",
    "percent": r"\b(\w+) percent",
    "method": r"\b(card|cash|voucher)\b",
}


def predict(said):
    text = said.lower()
    slots = {name: found[1] for name, pattern in SLOTS.items() if (found := re.search(pattern, text))}
    for intent, phrases in INTENTS.items():
        for phrase in phrases.split(", "):
            if re.search(rf"\b{phrase}", text):
                return {"intent": intent, "slots": slots, "rule": phrase}
    return {"intent": "add_item", "slots": slots, "rule": "no phrase matched"}


predict.version = "voice-1.0"
