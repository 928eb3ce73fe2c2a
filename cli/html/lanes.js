// What the timeline's lanes hold.
import { formatAmount } from "./format.js";
/** @import { Data, Series, View } from "./data.js" */

/**
 * @typedef {object} Lane
 * @property {string} name
 * @property {string} colour
 * @property {number[]} values one for each bar; NaN where it is not known
 * @property {(value: number) => string} say
 * @property {number} [limit]
 */

/**
 * @param {View} view
 * @param {number} step slices in a bar
 * @param {number} sliceTime
 * @returns {Lane}
 */
export function viewLane(view, step, sliceTime) {
    const slices = view.starts.length - 1;
    const values = [];
    for (let from = 0; from < slices; from += step) {
        const to = Math.min(from + step, slices);
        let sum = 0;
        for (let cell = view.starts[from]; cell < view.starts[to]; cell++) sum += view.weights[cell];
        values.push(sum / ((to - from) * sliceTime));
    }
    const busy = view.name === "cpu" ? "cores" : "threads";
    /** @param {number} rate */
    const say = (rate) => view.unit === "microseconds" ? `${rate.toFixed(2)} ${busy}`
                                                       : `${formatAmount(rate * 1e6, view.unit)}/s`;
    return { name: view.name === "cpu" ? "CPU" : view.name, colour: `lane-${view.unit}`, values, say };
}

/**
 * @param {Data} data
 * @param {number} bars
 * @param {number} barTime
 * @returns {Lane[]}
 */
export function gcLanes(data, bars, barTime) {
    const paused = new Array(bars).fill(0);
    for (const [time, length] of data.pauses) {
        const start = (time - data.start_us) / barTime;
        const end = Math.min(start + length / barTime, bars);
        for (let bar = Math.max(Math.floor(start), 0); bar < end; bar++)
            paused[bar] += Math.min(end, bar + 1) - Math.max(start, bar);
    }
    const heap = new Array(bars).fill(0);
    for (const [time, growth] of data.heap_steps) {
        const bar = Math.max(Math.floor((time - data.start_us) / barTime), 0);
        if (bar < bars) heap[bar] += growth;
    }
    for (let bar = 1; bar < bars; bar++) heap[bar] += heap[bar - 1];
    /** @type {Lane[]} */
    const lanes = [
        { name: "GC pause", colour: "lane-gc", values: paused,
          say: (share) => `${(100 * share).toFixed(1)}% of the time` },
        { name: "heap after GC", colour: "lane-heap", values: heap,
          say: (bytes) => (bytes > 0 ? formatAmount(bytes, "bytes") : "not known") },
    ];
    return lanes.filter((lane) => lane.values.some((value) => value > 0));
}

/**
 * @param {number} value
 * @param {Series["unit"]} unit
 * @returns {string}
 */
function formatFigure(value, unit) {
    if (Number.isNaN(value)) return "not known";
    if (value < 0) return `−${formatFigure(-value, unit)}`;
    if (unit === "percent") return `${value.toFixed(1)}%`;
    if (unit === "cores") return `${value.toFixed(2)} cores`;
    if (unit === "per_second") return `${formatFigure(value, "count")}/s`;
    return unit === "count" && value < 10 ? String(Number(value.toPrecision(3))) : formatAmount(value, unit);
}

/**
 * @param {Series} series
 * @param {number} bars
 * @param {number} step slices in a bar
 * @returns {Lane}
 */
export function seriesLane({ name, unit, limit, points }, bars, step) {
    const sums = new Array(bars).fill(0);
    const slices = new Array(bars).fill(0);
    for (const [from, to, value] of points) {
        for (let slice = from; slice < to; slice++) {
            sums[Math.floor(slice / step)] += value;
            slices[Math.floor(slice / step)]++;
        }
    }
    return { name, limit, colour: unit === "percent" ? "lane-count" : "lane-level",
             values: sums.map((sum, bar) => sum / slices[bar]), say: (value) => formatFigure(value, unit) };
}
