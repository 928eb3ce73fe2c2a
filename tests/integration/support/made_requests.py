"""A web service's trace, with routes and async callers that are known exactly."""

import struct

from nettrace_builder import (MS, RUNTIME, STRING, U32, U64, Stream, definition, describe, text,
                              u32, u64, varuints)

CODE = 0x400000
CUT, UNREAD = 1, 2
GONE, RUNNING, READY, BLOCKED = range(4)
THREAD = 7
CPU = definition("Universal.Events", 1, "cpu")
CONTEXT = definition("Selftrace", 15, "Context", describe(dict(
    ThreadId=U64, Route=STRING, TraceIdHigh=U64, TraceIdLow=U64, SpanId=U64, Kept=U32, Flags=U32)))

CORE = "System.Private.CoreLib!System."
BUILDER = CORE + "Runtime.CompilerServices.AsyncTaskMethodBuilder"
POOL = [CORE + "Threading.PortableThreadPool.WorkerThread.WorkerThreadStart",
        CORE + "Threading.ThreadPoolWorkQueue.Dispatch"]
START = [BUILDER + ".Start", CORE + "Runtime.CompilerServices.AsyncMethodBuilderCore.Start"]
RESUME = [BUILDER + ".AsyncStateMachineBox.MoveNext",
          CORE + "Threading.ExecutionContext.RunInternal"]
COMPLETE = [BUILDER + ".SetExistingTaskResult", CORE + "Threading.Tasks.Task.RunContinuations"]
SERVER = "Microsoft.AspNetCore.Server!Kestrel.ProcessRequests"
ORDER, SEARCH = "GET /api/orders/{id}", "GET /api/search"


class Service:
    """Stacks and callers are lists of `module!Type.Method`, root first."""

    def __init__(self, version=2, pid=42):
        self.stream = Stream(pid).chunk(program="Shop", version=version)
        self.stream.mapping(CODE, 2 * CODE, "/srv/Shop")
        self.addresses = {}
        self.time = 0

    def _frames(self, names):
        for name in names:
            if name not in self.addresses:
                self.addresses[name] = CODE + 0x10 * len(self.addresses)
                module, _, rest = name.partition("!")
                self.stream.symbol(self.addresses[name],
                                   "void [{}] {}::{}()".format(module, *rest.rsplit(".", 1)))
        return [self.addresses[name] for name in reversed(names)]

    def _record(self, kind, payload, stack, route="", callers=(), kept=0, trace=0, span=0, flags=0,
                step=10 * MS):
        frames, awaiting = self._frames(stack), self._frames(callers)
        self.time += step
        if route or kept or trace or flags:
            told = u64(THREAD) + text(route) + u64(*divmod(trace, 1 << 64), span) + u32(kept, flags)
            self.stream.event(CONTEXT, told + u64(*awaiting), self.time, 0)
        self.stream.event(kind, payload, self.time, THREAD, frames)
        return self

    def cpu(self, stack, times=1, **context):
        """Samples of 10 ms."""
        for _ in range(times):
            self._record(CPU, varuints(1, 10_000, 0), stack, **context)
        return self

    def resumed(self, route, *methods, **context):
        """The last of these runs, and the others await it."""
        return self.cpu([*POOL, *RESUME, methods[-1]], route=route, kept=1,
                        callers=[SERVER, *methods[:-1]], **context)

    def state(self, state, stack, **context):
        return self._record(definition("Selftrace", 7, "ThreadState"),
                            u32(state) + text("futex"), stack, **context)

    def exception(self, stack, **context):
        payload = text("Shop.Failure") + text("no") + u64(0) + u32(0) + bytes(4)
        return self._record(definition(RUNTIME, 80), payload, stack, **context)

    def allocation(self, size, stack, **context):
        payload = u32(size, 0) + bytes(2) + u64(size, 0) + text("Shop.Line") + u32(0) + u64(0)
        return self._record(definition(RUNTIME, 10), payload, stack, **context)

    def labels(self, lines):
        self.stream.agent(9, "ThreadLabels", u64(THREAD) + text(lines), self.time)
        return self

    def whole(self):
        return self.stream.whole()


def many_requests(count):
    """One sample for each, with a trace id of its own."""
    service = Service().cpu(["Shop!Orders.Get"], route=ORDER, trace=1, span=1)
    stream, route = service.stream, text(ORDER)
    context, cpu = (stream.types[kind] for kind in (CONTEXT, CPU))
    payload = varuints(1, 10_000, 0)
    told = struct.Struct(f"<IIIQQIIQ32xIQ{len(route)}sQQQ8x{-len(route) % 4}x")
    sample = struct.Struct("<IIIQQIIQ32xI4s")
    for first in range(1, count, 1000):
        rows = (told.pack(told.size - 4, context, stream.sequence + 2 * at - 1, 0, 1, 0, 0,
                          service.time + at, 40 + len(route), THREAD, route, 1, at, at)
                + sample.pack(sample.size - 4, cpu, stream.sequence + 2 * at, THREAD, 1, 0,
                              stream.stacks, service.time + at, len(payload), payload)
                for at in range(first, min(first + 1000, count)))
        stream.block("EventBlock", struct.pack("<HHQQ", 20, 0, 0, 0) + b"".join(rows))
    return stream.whole()
