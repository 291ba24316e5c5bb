"""Builds, serialises, parses and indexes small documents, as a web service does."""

import collections
import json
import re

WORD = re.compile(r"[a-z]+\d*")


def make_document(number: int) -> dict[str, object]:
    words = [f"term{(number * step) % 997}" for step in range(1, 9)]
    return {"id": number, "title": " ".join(words), "scores": [number / 7, number % 13]}


def main() -> None:
    index: dict[str, list[int]] = collections.defaultdict(list)
    recent: collections.deque[object] = collections.deque(maxlen=20_000)
    for number in range(70_000):
        document = json.loads(json.dumps(make_document(number)))
        recent.append(document)
        for word in WORD.findall(document["title"]):
            index[word].append(document["id"])
    print(sum(map(len, index.values())))


main()
