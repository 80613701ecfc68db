"""Asks the tests' three-question judgment through TypeSafe's own SDK.

Usage: ask_with_sdk.py TEXT, with TYPESAFE_BASE_URL and TYPESAFE_API_KEY set.
Prints the probabilities as the SDK read them: for each field, a list in the order of its options.
"""

import json
import sys

from typesafe_sdk import Choice, Noul, Score, TypeSafeClient


def instructions(question: str) -> dict[str, str]:
    return {"question": question, "context": "Sort a repair request"}


def main(text: str) -> None:
    trades = {"water": "pipes", "heat": "boilers", "other": None}
    levels = ["it can wait", "this week", "now"]
    with TypeSafeClient(timeout=300, compression=False) as client:
        result = client.system_one(
            state={"tick": 1, "request.text": text},
            questions={
                "trade": Choice(instructions=instructions("Which trade is needed?"), criteria=trades),
                "urgency": Score(instructions=instructions("How urgent is it?"), criteria=levels),
                "unsafe": Noul(instructions=instructions("Is anyone in danger?")),
            },
        )
    unsafe = result.nouls["unsafe"].noul
    probabilities = {
        "trade": [result.choices["trade"].probabilities[trade] for trade in trades],
        "urgency": [result.scores["urgency"].probabilities[level] for level in range(len(levels))],
        "unsafe": [unsafe, 1 - unsafe],
    }
    print(json.dumps(probabilities))


if __name__ == "__main__":
    main(sys.argv[1])
