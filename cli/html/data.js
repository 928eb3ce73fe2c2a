// What the command writes into the page. Times are microseconds.

/** @typedef {"microseconds" | "bytes" | "count"} Unit */

/**
 * The cells of slice i of the time are those from starts[i] up to starts[i + 1].
 * In a comparison there is one slice, and `weights` is `before` + `after`.
 * @typedef {object} View
 * @property {string} name
 * @property {Unit} unit
 * @property {number[]} starts
 * @property {number[]} nodes
 * @property {number[]} weights
 * @property {number[]} [before]
 * @property {number[]} [after]
 * @property {number[]} [before_squares] sums of the squares of the samples' weights
 * @property {number[]} [after_squares]
 * @property {[number, number]} [total_variances]
 * @property {[number, number]} [unseen] what any frame but the root may have had without a sample
 * @property {number} [sigmas] how many standard deviations of noise make a change
 */

/**
 * @typedef {object} Finding
 * @property {string} severity
 * @property {string} text
 * @property {string | null} method
 * @property {string} [line] what follows the method's name: " File.cs:42"
 * @property {string | null} command
 * @property {string | null} view
 */

/** @typedef {[start: number, length: number, generation: number]} Pause */

/**
 * Each point is a mean over some slices, without the last. Elsewhere the value is not known.
 * @typedef {object} Series
 * @property {string} name
 * @property {Unit | "percent" | "cores" | "per_second"} unit
 * @property {number} limit 0 for none
 * @property {boolean} is_notable
 * @property {[from: number, to: number, value: number][]} points
 */

/** @typedef {[time: number, kind: "trigger" | "mark", text: string]} Moment */

/**
 * Stacks are the nodes of one tree. Node 0 is the root, and a parent comes before its children.
 * @typedef {object} Data
 * @property {string} title
 * @property {[string, string][]} facts
 * @property {string[]} warnings
 * @property {boolean} compares
 * @property {Finding[]} findings
 * @property {string[]} kind_names
 * @property {string[]} names by function
 * @property {number[]} kinds by function
 * @property {number[]} node_functions
 * @property {number[]} node_steps how far back each node's parent is
 * @property {View[]} views the first is shown first
 * @property {number} start_us this and the next five are not in a comparison
 * @property {number} slice_us
 * @property {Pause[]} pauses
 * @property {[time: number, growth: number][]} heap_steps in bytes
 * @property {Series[]} series
 * @property {Moment[]} moments
 * @property {{name: string, text: string}[]} reports
 */

/** @param {string} id */
export function byId(id) {
    const found = document.getElementById(id);
    if (!found) throw new Error(`the page has no #${id}`);
    return found;
}

/** @returns {Data} */
export function readData() {
    const holder = byId("data");
    holder.remove();
    return JSON.parse(holder.textContent ?? "");
}
