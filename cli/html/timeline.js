// Lanes of what happened when. Dragging across them selects a range of time.
import { byId } from "./data.js";
import { colourOf, makeButton, oncePerFrame, prepareCanvas, showTooltip } from "./dom.js";
import { formatSeconds } from "./format.js";
import { gcLanes, seriesLane, viewLane } from "./lanes.js";
/** @import { Data } from "./data.js" */
/** @import { Lane } from "./lanes.js" */

const GUTTER = 150;
const AXIS = 20;
const LANE = 32;
/* Fewer than this many pixels a bar would show the sampling period, and not the load. */
const BAR = 5;
const MOST_SERIES_AT_FIRST = 6;
const MOST_MOMENTS_TOLD = 5;

/**
 * Leaves out the middle, since a counter's tags come last.
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} width
 */
function cutToFit(context, text, width) {
    let cut = text;
    const most = Math.min(text.length >> 1, 30);
    for (let kept = most; kept > 0 && context.measureText(cut).width > width; kept--)
        cut = `${text.slice(0, kept)}…${text.slice(-kept)}`;
    return cut;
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
    #shown;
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
        this.#shown = new Set(
            data.series.filter((series) => series.is_notable).slice(0, MOST_SERIES_AT_FIRST));
        this.#addPicker();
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

    #addPicker() {
        const [opener, choices] = [byId("more-lanes"), byId("lane-choices")];
        byId("lane-picker").hidden = this.#data.series.length === 0;
        opener.textContent = `Choose lanes (${this.#data.series.length})`;
        opener.addEventListener("click", () => {
            choices.hidden = !choices.hidden;
            opener.ariaExpanded = String(!choices.hidden);
        });
        for (const series of this.#data.series) {
            const button = choices.appendChild(makeButton("", series.name, () => {
                if (!this.#shown.delete(series)) this.#shown.add(series);
                button.ariaPressed = String(this.#shown.has(series));
                this.#step = 0;
                this.draw();
            }));
            button.ariaPressed = String(this.#shown.has(series));
        }
    }

    /** @param {number} time */
    #xOf(time) {
        return GUTTER + ((time - this.#data.start_us) / this.#data.slice_us) * this.#sliceWidth;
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
        const near = this.#data.moments.filter(([time]) => Math.abs(this.#xOf(time) - event.offsetX) <= BAR);
        lines.unshift(...near.slice(0, MOST_MOMENTS_TOLD).map(([, kind, text]) => `${kind}: ${text}`));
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
        const bars = first.values.length;
        const chosen = data.series.filter((series) => this.#shown.has(series));
        this.#lanes = [first, ...gcLanes(data, bars, step * data.slice_us), ...others,
                       ...chosen.map((series) => seriesLane(series, bars, step))];
    }

    #draw() {
        this.#fillLanes();
        const width = this.#canvas.clientWidth;
        const height = AXIS + this.#lanes.length * LANE;
        const context = prepareCanvas(this.#canvas, width, height);
        this.#drawAxis(context, width, height);
        this.#lanes.forEach((lane, index) => this.#drawLane(context, lane, AXIS + index * LANE, width));
        this.#drawMoments(context, height);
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
     * @param {number} height
     */
    #drawMoments(context, height) {
        for (const [time, kind] of this.#data.moments) {
            const x = Math.min(Math.round(this.#xOf(time)), this.#canvas.clientWidth - 1);
            context.fillStyle = colourOf(kind === "trigger" ? "bad" : "ink");
            context.fill(new Path2D(`M${x - 3.5} ${AXIS - 5}h8l-4 6z`));
            if (kind === "trigger") context.fillRect(x, AXIS, 1, height);
        }
    }

    /**
     * @param {CanvasRenderingContext2D} context
     * @param {Lane} lane
     * @param {number} top
     * @param {number} width
     */
    #drawLane(context, lane, top, width) {
        const known = lane.values.filter((value) => !Number.isNaN(value));
        const peak = known.length > 0 ? Math.max(...known) : NaN;
        const low = Math.min(0, ...known);
        /* A limit that is far off would flatten the lane. */
        const limit = lane.limit && lane.limit < 10 * peak ? lane.limit : 0;
        const scale = (LANE - 5) / (Math.max(peak, limit, 0) - low);
        context.fillStyle = colourOf("line");
        context.fillRect(0, top, width, 1);
        context.fillStyle = colourOf("ink");
        context.fillText(cutToFit(context, lane.name, GUTTER - 8), 0, top + 11);
        context.save();
        context.font = context.font.replace("12px", "10px");
        context.fillStyle = colourOf("faint");
        const beside = lane.limit ? ` of ${lane.say(lane.limit)}` : "";
        context.fillText(`peak ${lane.say(peak)}${beside}`, 0, top + 24, GUTTER - 8);
        context.restore();
        context.fillStyle = colourOf(lane.colour);
        const barWidth = this.#step * this.#sliceWidth;
        lane.values.forEach((value, bar) => {
            if (!value) return;
            const tall = Math.sign(value) * Math.max(Math.abs(value) * scale, 1);
            const [left, right] = [bar, bar + 1].map((edge) => Math.round(GUTTER + edge * barWidth));
            context.fillRect(left, top + LANE + low * scale - tall, right - left, tall);
        });
        context.fillStyle = colourOf("bad");
        for (let x = GUTTER; limit > 0 && x < width; x += 6)
            context.fillRect(x, Math.round(top + LANE + (low - limit) * scale), 3, 1);
    }
}
