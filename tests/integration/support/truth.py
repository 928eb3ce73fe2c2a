"""What tests/programs/truth knows of its hot methods, and the verdict on each sample in them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

PROJECT = "tests/programs/truth"
MARKED_TRACE = "0af7651916cd43dd8448eb211c80319c"
NO_ROUTE, UNKNOWN_ROUTE = "(no route)", "(unknown)"

# A hot method's route, and the program's own methods that call or await it, outermost first.
TRUTH = {
    "InDirect": ("GET /direct", "Direct"),
    "InAwait": ("GET /await/{id:int}", "AwaitOuter AwaitMiddle AwaitInner"),
    "InFirstRun": ("GET /first", "FirstOuter FirstInner"),
    "InResumed": ("GET /resumed", "ResumedOuter ResumedMiddle"),
    "InDelay": ("GET /delay", "DelayOuter DelayInner"),
    "InRun": ("POST /run/{name}", "RunOuter RunBody"),
    "InRunAsync": ("PUT /run/{name}", "RunAsyncOuter RunAsyncBody"),
    "InLeft": ("GET /all", "AllOuter AllLeft"),
    "InRight": ("GET /all", "AllOuter AllRight"),
    "InValue": ("GET /value", "ValueOuter ValueMiddle ValueInner"),
    "InPooled": ("GET /pooled", "PooledOuter PooledMiddle PooledInner"),
    "InRed": ("GET /red", "RedOuter SharedMiddle SharedInner"),
    "InBlue": ("GET /group/{g}/blue", "BlueOuter SharedMiddle SharedInner"),
    "InHanded": ("GET /handed", "HandedOuter HandedInner"),
    "InOrphan": ("GET /orphan", "OrphanBody"),
    "InMvc": ("GET /api/orders/{id}", "MvcAction SharedInner"),
    "InGrpc": ("POST /truth.Oracle/GrpcAsk", "GrpcAsk SharedInner"),
    "InBackground": (NO_ROUTE, "ExecuteAsync SharedInner"),
    "InPlugin": ("GET /plugin", "PluginRoute PluginOuter SharedInner"),
}
# Nobody awaits the first, and the second's assembly may be unloaded before it is named.
MAY_BE_UNKNOWN = {"InOrphan", "InPlugin"}
CALLER = re.compile(r"\b(%s)\b" % "|".join({name for _, chain in TRUTH.values()
                                           for name in chain.split()}))
GAP = re.compile(r"!\[(unknown callers|unknown code|thread pool|truncated|broken)\]")


def own_callers(frames: Sequence[str]) -> list[str]:
    """An async method's stub and body count as one."""
    names: list[str] = []
    for frame in frames:
        known = CALLER.search(frame)
        name = known[1] if known else frame
        if frame.startswith("Truth!") and "OrphanStarter" not in frame and names[-1:] != [name]:
            names.append(name)
    return names


def judge(hot: str, root: str, callers: Sequence[str]) -> str:
    route, chain = TRUTH[hot][0], TRUTH[hot][1].split()
    shown, names = root.removeprefix("route!"), own_callers(callers)
    lacks_route = shown == UNKNOWN_ROUTE or (shown == NO_ROUTE and hot == "InOrphan")
    if shown == route and names == chain:
        return "right"
    remaining = iter(chain)
    admits_gap = all(name in remaining for name in names) and any(map(GAP.search, callers))
    return "unknown" if (shown == route or lacks_route) and (names == chain or admits_gap) \
        else "wrong"


@dataclass
class Verdicts:
    """Weights, from folded stacks with --split route."""

    right: Counter[str] = field(default_factory=Counter)  # these two by hot method
    unknown: Counter[str] = field(default_factory=Counter)
    wrong: Counter[str] = field(default_factory=Counter)  # by stack

    def add(self, folded: str) -> "Verdicts":
        for line in folded.splitlines():
            stack, weight = line.rsplit(" ", 1)
            if hot := re.search(r";Truth!Truth\.Hot\.(In\w+)", stack):
                root, *callers = stack[:hot.start()].split(";")
                verdict = judge(hot[1], root, callers)
                getattr(self, verdict)[stack if verdict == "wrong" else hot[1]] += int(weight)
        return self

    def share_right(self, *methods: str) -> float:
        judged = methods or TRUTH.keys() - MAY_BE_UNKNOWN
        right = sum(self.right[hot] for hot in judged)
        return right / max(right + sum(self.unknown[hot] for hot in judged), 1)

    def __str__(self) -> str:
        shares = ", ".join(f"{hot} {self.share_right(hot):.0%}" for hot in TRUTH)
        wrong = "".join(f"\n{weight} {stack}" for stack, weight in self.wrong.most_common(5))
        return f"{self.share_right():.2%} right ({shares}); {len(self.wrong)} wrong stacks{wrong}"
