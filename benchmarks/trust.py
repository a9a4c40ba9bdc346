"""How long the Shapley values of one vote take. Each game is new, so none comes from the cache."""

import random
import statistics
import time
from fractions import Fraction

import click

from ayenay_services.cli.terminal import print_table
from ayenay_services.trust.shapley import affordable, margins, shapley

GAMES = 15
GOALS_MS = {10: 5, 20: None, 50: 500, 64: None}


def game(voters: int, digits: int, chance: random.Random) -> list[int]:
    """Confidences from 0.3 to 1, two thirds of them in favour, against a threshold of 0.6."""
    weights = [chance.randint(3 * 10 ** (digits - 1), 10**digits) for _ in range(voters)]
    return margins(weights, [chance.random() < 2 / 3 for _ in weights], Fraction(3, 5))


def time_ms(margins: list[int]) -> float:
    began = time.perf_counter()
    shapley(margins)
    return 1000 * (time.perf_counter() - began)


def is_exact(margins: list[int]) -> bool:
    counted = affordable(margins)
    return all(new * margins[0] == old * counted[0] for new, old in zip(counted, margins, strict=True))


@click.command()
def main() -> None:
    chance, rows, met = random.Random(0), [], True
    for voters, goal_ms in GOALS_MS.items():
        for digits in (3, 6):
            games = [game(voters, digits, chance) for _ in range(GAMES)]
            times = list(map(time_ms, games))
            met &= goal_ms is None or statistics.median(times) < goal_ms
            how = "as given" if all(map(is_exact, games)) else "rounded"
            rows.append([voters, digits, how, f"{statistics.median(times):.2f}", f"{max(times):.2f}", goal_ms or ""])
    print_table(["voters", "digits", "weights", "median ms", "slowest ms", "goal ms"], rows)
    click.echo(f"The goal is {'met' if met else 'missed'}.")
    raise SystemExit(0 if met else 1)


if __name__ == "__main__":
    main()
