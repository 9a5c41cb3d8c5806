"""Names for the rows of a ranking, and which runs share a row."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from chancezero.configs.schema import unused_sections

T = TypeVar("T")


def printable(text: str) -> str:
    """On one line, with escapes in place of what a terminal would act on."""
    return "".join(
        each if each.isprintable() else each.encode("unicode_escape").decode()
        for each in " ".join(text.split())
    )


def recipe_of(config: Mapping[str, Any]) -> str:
    """Equal for training configs that differ only by seed."""
    ignored = ("seed", "wandb", *unused_sections(config["algorithm"]["name"]))
    return json.dumps({k: v for k, v in config.items() if k not in ignored}, sort_keys=True)


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """In the order of each group's first item."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def repeats(
    runs: Sequence[T], seed: Callable[[T], Hashable], *finer: Callable[[T], Hashable]
) -> list[list[T]]:
    """Splits runs of one recipe into rows. Two with the same seed differ in something that their
    configs do not show, so they are told apart by the `finer` keys, and failing those stand alone.
    """
    if len({seed(run) for run in runs}) == len(runs):
        return [list(runs)]
    if not finer:
        return [[run] for run in runs]
    return [row for group in grouped(runs, finer[0]) for row in repeats(group, seed, *finer[1:])]


def shared_name(names: Sequence[str]) -> str:
    """runs/a-1 and runs/a-2 are runs/a-*."""
    if len(set(names)) == 1:
        return names[0]
    start = os.path.commonprefix(list(names))  # noqa: RUF071
    return f"{start}*" if start and not start.endswith("/") else "+".join(names)


def differences(descriptions: Sequence[Sequence[str]]) -> list[list[str]]:
    """Each without the parts that all have."""
    common = set.intersection(*map(set, descriptions)) if descriptions else set()
    return [[part for part in parts if part not in common] for parts in descriptions]


def distinct(labels: Sequence[str]) -> list[str]:
    """Numbers the repeats."""
    seen: Counter[str] = Counter()
    taken, names = set(labels), []
    for label in labels:
        seen[label] += 1
        name = label
        while seen[label] > 1 and (name := f"{label} ({seen[label]})") in taken:
            seen[label] += 1
        taken.add(name)
        names.append(name)
    return names
