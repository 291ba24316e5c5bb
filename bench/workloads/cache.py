"""Fills a cache with as many blocks as its argument says, and holds it until its input ends."""

import json
import random
import sys

BLOCKS_PER_ENTRY = 9


def main() -> None:
    random.seed(1)
    cache: dict[str, object] = {}
    while len(cache) * BLOCKS_PER_ENTRY < int(sys.argv[1]):
        key = f"user:{random.getrandbits(40)}"
        record = {"name": "n" * random.randint(4, 60), "visits": [random.random()]}
        cache[key] = json.loads(json.dumps(record))
    print("full", flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
