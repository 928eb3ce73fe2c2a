"""Judges the stacks of the program Shapes."""

import re
from collections import Counter

from harness import LIBC

FASTEST = "[trace]\nprofiles = cpu-sampling\n[sampler]\nrate = 250"
STUB = "[stub]"
NOT_WHOLE = ("[broken]", "[unknown stack]", "[truncated]")
# The callers that each method of Shapes.cs can have. A tail call leaves its caller's caller.
CALLERS = {
    "Repeat": {"Run"},
    **{shape: {"Repeat"} for shape in ("Interfaces", "Delegates", "TailCalls", "TinyLeaves",
                                       "DynamicMethods", "Replacement", "BigFrames",
                                       "NativeCalls")},
    # A method calls its own finally blocks.
    "Funclets": {"Repeat", "Funclets"},
    "JsonAndLinq": {"Repeat", "JsonAndLinq"},
    "Next": {"Interfaces", "IL_STUB_MulticastDelegate_Invoke"},
    "IL_STUB_MulticastDelegate_Invoke": {"Delegates"},
    "Negate": {"Delegates", "IL_STUB_MulticastDelegate_Invoke", "TailCalls"},
    "JumpDirectly": {"TailCalls"},
    "JumpThrough": {"TailCalls"},
    "Middle": {"TinyLeaves"},
    "Emitted": {"DynamicMethods"},
    "Growing": {"BigFrames"},
    "Probed": {"BigFrames"},
    "Compare": {"libc"},
    "Square": {"JumpDirectly", "JumpThrough", "Middle", "Emitted", "Replacement", "Funclets",
               "Growing", "Probed"},
    "Triple": {"TailCalls", "Middle", "Funclets", "Compare"},
}


def short_name(frame):
    """The method's own name for a frame of the test program, and `libc` for one of that library."""
    module, _, name = frame.partition("!")
    if name == STUB:
        return STUB
    if module.startswith(LIBC):
        return "libc"
    if re.match(r"(Scenarios|dynamicClass|Collectible)\.", name):
        return name.split(".")[-1]
    return frame


def is_whole(stack):
    return not any(marker in stack[0] for marker in NOT_WHOLE)


def is_right(stack):
    names = [short_name(frame) for frame in stack]
    if not is_whole(stack) or any("[unknown code]" in frame for frame in stack):
        return False
    if any(STUB in frame for frame in stack[:-1]) or any(f.startswith("?!") for f in stack):
        return False
    # The body calls Square, and the finally block Triple.
    if names[-3:] in (["Funclets", "Funclets", "Square"], ["Repeat", "Funclets", "Triple"]):
        return False
    return all(caller in CALLERS.get(callee, {caller}) for caller, callee in zip(names, names[1:]))


def sampled(box):
    return box.folded(None, "--physical").where(lambda stack: "[unsampled]" not in stack[0])


def assert_share(stacks, predicate, least):
    wrong = stacks.where(lambda stack: not predicate(stack))
    worst = "\n".join(f"{weight} {stack[0]} ... {';'.join(stack[-6:])}"
                      for stack, weight in Counter(wrong).most_common(8))
    share = 1 - wrong.total / stacks.total
    assert share >= least, worst
