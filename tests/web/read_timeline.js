// node read_timeline.js FILE
// Reads a trace with the engine of Chrome DevTools' Performance panel, and prints the tracks that
// it finds: {"NAME": [{name, cat, ts, dur, self, depth, args}]}.
import { readFileSync } from "node:fs";

import * as Trace from "@paulirish/trace_engine";

const processor = Trace.Processor.TraceProcessor.createWithAllHandlers();
await processor.parse(JSON.parse(readFileSync(process.argv[2], "utf8")).traceEvents, {});

const tracks = {};
for (const thread of Trace.Handlers.Threads.threadsInTrace(processor.data)) {
    tracks[thread.name] = thread.entries.map((entry) => {
        const { name, cat, ts, dur, args } = entry;
        const node = thread.entryToNode.get(entry);
        return { name, cat, ts, dur, args, self: node?.selfTime, depth: node?.depth };
    });
}
console.log(JSON.stringify(tracks));
