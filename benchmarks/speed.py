"""Every speed target, as a ratio from one run: python benchmarks/speed.py PEER_PYTHON [PART ...]"""

import sys
from importlib import import_module

from joblib import cpu_count

PARTS = ("network", "wavelet", "search", "subsets", "rocket", "reading", "commands", "growth", "tracking")


def main(peer_python: str, *parts: str) -> None:
    rows = []
    for part in parts or PARTS:
        print(f"Timing {part}", file=sys.stderr, flush=True)
        measure = import_module(part).measure
        rows += measure(peer_python) if part == "rocket" else measure()
    print(f"\nOn {cpu_count()} cores; in seconds, unless the work names another unit.\n")
    print("| work | beside | ours | theirs | theirs / ours |\n|---|---|---|---|---|")
    for work, beside, ours, theirs in rows:
        print(f"| {work} | {beside} | {ours:.4g} | {theirs:.4g} | {theirs / ours:.2f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
