// Compiled code, worker threads, the thread pool, a child, and a fault that V8 handles itself.
const { execFileSync } = require("child_process");
const { pbkdf2 } = require("crypto");
const { Worker, isMainThread, parentPort } = require("worker_threads");

function work() {
    let state = 1;
    for (let i = 0; i < 1e8; i++) state = (Math.imul(state, 31) + i) | 0;
    return state;
}

function recurse(depth) {
    return recurse(depth + 1) + 1;
}

// A WebAssembly module with no pages of memory, whose function `f` loads from address 0.
const outOfBounds = Buffer.from(
    "0061736d010000000105016000017f03020100050301000007050101660000" + "0a0901070041002802000b", "hex");

if (isMainThread) {
    console.log(work(), execFileSync("echo", ["child"]).toString());
    const { f } = new WebAssembly.Instance(new WebAssembly.Module(outOfBounds)).exports;
    for (const failing of [f, f, recurse]) {
        try {
            failing(0);
        } catch (error) {
            console.log(error.message);
        }
    }
    new Worker(__filename).on("message", (state) =>
        pbkdf2("word", "salt", 300000, 16, "sha512", (_, key) => {
            console.log(state, key.toString("hex"));
            process.exitCode = 3;
        }));
} else {
    parentPort.postMessage(work());
}
