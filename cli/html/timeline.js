// Lanes of what happened when. Dragging across them selects a range of time.
import { byId } from "./data.js";
import { colourOf, oncePerFrame, prepareCanvas, showTooltip } from "./dom.js";
import { formatAmount, formatSeconds } from "./format.js";
/** @import { Data, View } from "./data.js" */

const GUTTER = 150;
const AXIS = 20;
const LANE = 32;
/* Fewer than this many pixels a bar would show the sampling period, and not the load. */
const BAR = 5;

/**
 * `values` has one for each bar.
 * @typedef {{name: string, colour: string, values: number[], say: (value: number) => string}} Lane
 */

/**
 * @param {View} view
 * @param {number} step slices in a bar
 * @param {number} sliceTime
 * @returns {Lane}
 */
function viewLane(view, step, sliceTime) {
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
function gcLanes(data, bars, barTime) {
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

export class Timeline {
    #canvas = /** @type {HTMLCanvasElement} */ (byId("timeline"));
    /** @type {Lane[]} */
    #lanes = [];
    /** @type {number | null} */
    #anchor = null;
    #step = 0;
    #data;
    #slices;
    #onSelect;
    /** @type {[number, number] | null} of slices, without the last */
    range = null;
    draw = oncePerFrame(() => this.#draw());

    /**
     * @param {Data} data
     * @param {() => void} onSelect
     */
    constructor(data, onSelect) {
        this.#data = data;
        this.#slices = data.views[0].starts.length - 1;
        this.#onSelect = onSelect;
        const canvas = this.#canvas;
        new ResizeObserver(this.draw).observe(canvas);
        canvas.addEventListener("pointerdown", (event) => {
            canvas.setPointerCapture(event.pointerId);
            this.#anchor = this.#sliceAt(event);
            this.select(null);
        });
        canvas.addEventListener("pointermove", (event) => this.#onMove(event));
        canvas.addEventListener("lostpointercapture", () => (this.#anchor = null));
        canvas.addEventListener("pointerleave", (event) => showTooltip(event, []));
        canvas.addEventListener("keydown", (event) => this.#onKey(event));
    }

    /** @param {[number, number] | null} range */
    select(range) {
        if (String(range) === String(this.range)) return;
        this.range = range;
        this.draw();
        this.#onSelect();
    }

    /** @param {number} slice */
    timeOf(slice) {
        return this.#data.start_us + slice * this.#data.slice_us;
    }

    get #sliceWidth() {
        return Math.max(this.#canvas.clientWidth - GUTTER, 1) / this.#slices;
    }

    /** @param {MouseEvent} event */
    #sliceAt(event) {
        const slice = Math.floor((event.offsetX - GUTTER) / this.#sliceWidth);
        return Math.min(Math.max(slice, 0), this.#slices - 1);
    }

    /** @param {MouseEvent} event */
    #onMove(event) {
        const slice = this.#sliceAt(event);
        if (this.#anchor !== null && (slice !== this.#anchor || this.range))
            this.select([Math.min(slice, this.#anchor), Math.max(slice, this.#anchor) + 1]);
        const bar = Math.floor(slice / this.#step);
        const lines = this.#lanes.map((lane) => `${lane.name}: ${lane.say(lane.values[bar])}`);
        const shown = event.offsetX >= GUTTER && this.#anchor === null;
        showTooltip(event, shown ? [formatSeconds(this.timeOf(slice)), ...lines] : []);
    }

    /** @param {KeyboardEvent} event */
    #onKey(event) {
        const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
        if (!direction) return;
        event.preventDefault();
        const step = Math.ceil(this.#slices / 20);
        if (!this.range) return this.select([0, step]);
        const [from, to] = this.range;
        const move = Math.min(direction * step, this.#slices - to);
        const shift = Math.max(move, -from);
        this.select(event.shiftKey ? [from, Math.max(to + move, from + 1)] : [from + shift, to + shift]);
    }

    #fillLanes() {
        const step = Math.ceil(BAR / this.#sliceWidth);
        if (step === this.#step) return;
        const data = this.#data;
        const [first, ...others] = data.views.map((view) => viewLane(view, step, data.slice_us));
        this.#step = step;
        this.#lanes = [first, ...gcLanes(data, first.values.length, step * data.slice_us), ...others];
    }

    #draw() {
        this.#fillLanes();
        const width = this.#canvas.clientWidth;
        const height = AXIS + this.#lanes.length * LANE;
        const context = prepareCanvas(this.#canvas, width, height);
        this.#drawAxis(context, width, height);
        this.#lanes.forEach((lane, index) => this.#drawLane(context, lane, AXIS + index * LANE, width));
        if (!this.range) return;
        const [left, right] = this.range.map((slice) => GUTTER + slice * this.#sliceWidth);
        context.globalAlpha = 0.65;
        context.fillStyle = colourOf("card");
        context.fillRect(GUTTER, AXIS, left - GUTTER, height);
        context.fillRect(right, AXIS, width - right, height);
        context.globalAlpha = 1;
        context.strokeStyle = colourOf("accent");
        context.strokeRect(left, AXIS - 0.5, right - left, height - AXIS);
    }

    /**
     * @param {CanvasRenderingContext2D} context
     * @param {number} width
     * @param {number} height
     */
    #drawAxis(context, width, height) {
        const perPixel = this.#data.slice_us / this.#sliceWidth;
        const power = 10 ** Math.floor(Math.log10(90 * perPixel));
        const gap = power * ([1, 2, 5].find((times) => times * power >= 90 * perPixel) ?? 10);
        const start = this.timeOf(0);
        for (let time = Math.ceil(start / gap) * gap; time < this.timeOf(this.#slices); time += gap) {
            const x = Math.round(GUTTER + (time - start) / perPixel);
            context.fillStyle = colourOf("line");
            context.fillRect(x, 3, 1, height);
            context.fillStyle = colourOf("faint");
            if (x < width - 50) context.fillText(formatSeconds(time), x + 5, AXIS / 2);
        }
    }

    /**
     * @param {CanvasRenderingContext2D} context
     * @param {Lane} lane
     * @param {number} top
     * @param {number} width
     */
    #drawLane(context, lane, top, width) {
        const peak = Math.max(...lane.values);
        context.fillStyle = colourOf("line");
        context.fillRect(0, top, width, 1);
        context.fillStyle = colourOf("ink");
        context.fillText(lane.name, 0, top + 11);
        context.save();
        context.font = context.font.replace("12px", "10px");
        context.fillStyle = colourOf("faint");
        context.fillText(`peak ${lane.say(peak)}`, 0, top + 24, GUTTER - 8);
        context.restore();
        context.fillStyle = colourOf(lane.colour);
        const barWidth = this.#step * this.#sliceWidth;
        lane.values.forEach((value, bar) => {
            const tall = value > 0 ? Math.max((value / peak) * (LANE - 5), 1) : 0;
            const [left, right] = [bar, bar + 1].map((edge) => Math.round(GUTTER + edge * barWidth));
            context.fillRect(left, top + LANE - tall, right - left, tall);
        });
    }
}
