"""The target for scaling: how much more a problem may cost when it has ten times the size."""

from collections.abc import Mapping

from bench.speed.findings import Target, times

FACTOR = 10
MOST_GROWTH = 12


def judge_growth(what: str, cost: str, growths: Mapping[str, float]) -> Target:
    over = [name for name, growth in growths.items() if growth > MOST_GROWTH]
    shown = over or [max(growths, key=growths.__getitem__)]
    figure = ", ".join(f"{times(growths[name])} on {name}" for name in shown)
    goal = f"{FACTOR}x the {what} in at most {MOST_GROWTH}x the {cost}"
    return Target(not over, goal, f"at worst {figure}")
