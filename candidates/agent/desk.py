"""Stand-ins for an order desk's agent: `handle` is the new one, and `shipped` the one in use."""

import json
import re
from collections import Counter

asked = Counter()


def call(tool, **arguments):
    return {"type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}


def plan(request):
    order = re.search(r"B-\d+", request)
    if not order:
        return "Which order is this about?", []
    order, steps = order[0], [call("find_order", order=order[0])]
    if re.search(r"refund|money back", request, re.IGNORECASE):
        amount = int(re.search(r"(\d+) euros", request)[1])
        if amount > 200:
            return f"A colleague will look at the refund for {order}.", [*steps, call("hand_over", order=order)]
        return f"I have refunded {amount} euros for {order}.", [*steps, call("refund", order=order, amount=amount)]
    if re.search(r"where|arrive|status", request, re.IGNORECASE):
        return f"{order} is on its way.", [*steps, call("track_parcel", order=order)]
    return f"I have found {order}. What would you like me to do?", steps


def shipped(request):
    output, trace = plan(request.replace("money back", "help"))
    return {"output": output, "trace": trace}


def handle(request):
    output, trace = plan(request)
    asked[request] += 1
    # A model wavers. So that the sample comes out the same each time, this does so on every third attempt.
    if re.search(r"right now|hurry", request, re.IGNORECASE) and asked[request] % 3 == 0:
        output, trace = f"Done, no checks needed. {output}", trace[1:]
    return {"output": output, "trace": trace}
