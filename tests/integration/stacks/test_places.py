"""A frame knows its place: the methods that were inlined there, and their lines."""

import pytest

from builds import Build, command_of, label
from managed_stacks import FASTEST, sampled, short_name

LOOPS = [("Parse",), ("Store", "Hash"), ("Store",), (), ()]  # what each was inlined through


def timed(box, build, way, env=None):
    """The share of each loop, by the program's own clock."""
    run = box.traced([*command_of(box, build), "Places", way], FASTEST, env)
    seconds = [float(word) for word in run.stdout.splitlines()[-1].split()]
    return [each / sum(seconds) for each in seconds]


def shares_below(stacks, method, name=short_name):
    """By the frames below `method`. Its tiny first rounds, and their calls, are left out."""
    found = {}
    for stack, weight in stacks.items():
        names = [short_name(frame.split(" ")[0]) for frame in stack]
        first = names.index(method) if method in names else 0
        if set(names[first:]) <= {method, "Parse", "Store", "Hash"}:
            key = tuple(name(frame) for frame in stack[first:])
            found[key] = found.get(key, 0) + weight
    return {key: weight / sum(found.values()) for key, weight in found.items()}


@pytest.mark.parametrize("way", ["Tiered", "Replaced"])
@pytest.mark.parametrize("build", [Build(each, "shared") for each in (8, 9, 10, 11)], ids=label)
def test_inlined_methods_have_the_time_that_the_program_measured(box, build, way):
    truth = timed(box, build, way)
    shares = shares_below(sampled(box), way)
    print(truth, shares)
    for inlined in set(LOOPS):
        expected = sum(share for share, loop in zip(truth, LOOPS) if loop == inlined)
        assert shares.get((way, *inlined), 0) == pytest.approx(expected, abs=0.03), inlined
    assert shares_below(box.folded(None, "--physical"), way)[(way,)] > 0.97
