// The flame graph: a canvas as large as its window, which draws the rows scrolled into view.
import { byId } from "./data.js";
import { colourOf, oncePerFrame, prepareCanvas, showTooltip } from "./dom.js";
import { shortName } from "./format.js";
/** @import { Frame } from "./frames.js" */

const ROW = 19;
const NARROWEST = 0.75;
const NARROWEST_LABEL = 26;

/**
 * @typedef {object} FlameStyle
 * @property {(frame: Frame) => string} label
 * @property {(frame: Frame) => [variable: string, strength: number]} paint
 * @property {(frame: Frame) => string[]} describe
 */
/** @typedef {{frame: Frame, x: number, width: number}} Box */

export class Flame {
    #window = byId("flame");
    #canvas = /** @type {HTMLCanvasElement} */ (byId("flame-canvas"));
    /** @type {Box[][]} */
    #rows = [];
    /** @type {Frame | null} */
    #zoomed = null;
    /** @type {Frame | null} */
    #chosen = null;
    #style;
    draw = oncePerFrame(() => this.#draw());

    /** @param {FlameStyle} style */
    constructor(style) {
        this.#style = style;
        this.#window.addEventListener("scroll", this.draw);
        this.#window.addEventListener("keydown", (event) => this.#onKey(event));
        new ResizeObserver(() => this.#layOut()).observe(this.#window);
        this.#canvas.addEventListener("mouseleave", (event) => showTooltip(event, []));
        this.#canvas.addEventListener("mousemove", (event) => {
            const frame = this.#frameAt(event);
            this.#canvas.style.cursor = frame ? "pointer" : "";
            showTooltip(event, frame ? style.describe(frame) : []);
        });
        this.#canvas.addEventListener("click", (event) => {
            const frame = this.#frameAt(event);
            if (frame) this.#zoom(frame);
        });
    }

    /**
     * @param {Frame} root
     * @param {boolean} keepsZoom whether to go down to the same calls as before
     */
    show(root, keepsZoom) {
        let frame = root;
        for (const old of keepsZoom && this.#zoomed ? this.#zoomed.path.slice(1) : []) {
            const same = frame.children.find((child) => child.id === old.id);
            if (!same) break;
            frame = same;
        }
        this.#zoom(frame);
    }

    /** False if there was no zoom to undo. */
    zoomOut() {
        if (!this.#zoomed?.parent) return false;
        this.#zoom(this.#zoomed.path[0]);
        return true;
    }

    /** @param {Frame} frame */
    #zoom(frame) {
        this.#zoomed = frame;
        byId("zoom-out").hidden = !frame.parent;
        this.#layOut();
        this.#choose(frame);
    }

    /** @param {Frame} frame */
    #choose(frame) {
        this.#chosen = frame;
        byId("flame-status").textContent = this.#style.describe(frame).join("  ·  ");
        const top = frame.depth * ROW;
        const lowest = top + 4 * ROW - this.#window.clientHeight;
        this.#window.scrollTop = Math.min(Math.max(this.#window.scrollTop, lowest), top);
        this.draw();
    }

    #layOut() {
        const zoomed = this.#zoomed;
        const whole = this.#window.clientWidth;
        if (!zoomed || whole === 0) return;
        const scale = whole / zoomed.weight;
        this.#rows = zoomed.path.map((frame) => [{ frame, x: 0, width: whole }]);
        for (let row = this.#rows[zoomed.depth]; row.length > 0; this.#rows.push(row)) {
            const parents = row;
            row = [];
            for (const parent of parents) {
                let x = parent.x;
                for (const frame of parent.frame.children) {
                    const width = frame.weight * scale;
                    if (width < NARROWEST) break;
                    row.push({ frame, x, width });
                    x += width;
                }
            }
        }
        byId("flame-extent").style.height = `${this.#rows.length * ROW}px`;
        this.draw();
    }

    #draw() {
        const { clientWidth, clientHeight, scrollTop } = this.#window;
        if (clientWidth === 0) return;
        const context = prepareCanvas(this.#canvas, clientWidth, clientHeight);
        const ink = colourOf("ink");
        /** @type {Record<string, string>} */
        const colours = {};
        const first = Math.floor(scrollTop / ROW);
        for (const row of this.#rows.slice(first, first + clientHeight / ROW + 2)) {
            for (const { frame, x, width } of row) {
                const y = frame.depth * ROW - scrollTop;
                const [variable, strength] = this.#style.paint(frame);
                context.globalAlpha = frame.depth < (this.#zoomed?.depth ?? 0) ? 0.4 : strength;
                context.fillStyle = colours[variable] ??= colourOf(variable);
                context.fillRect(x, y, width > 3 ? width - 1 : width, ROW - 1);
                context.globalAlpha = 1;
                context.fillStyle = context.strokeStyle = ink;
                if (width >= NARROWEST_LABEL) {
                    const label = fitLabel(context, this.#style.label(frame), width - 9);
                    context.fillText(label, x + 4, y + ROW / 2);
                }
                if (frame === this.#chosen && frame.parent)
                    context.strokeRect(x + 0.5, y + 0.5, width - 2, ROW - 2);
            }
        }
    }

    /** @param {MouseEvent} event */
    #frameAt(event) {
        const row = this.#rows[Math.floor((event.offsetY + this.#window.scrollTop) / ROW)];
        return row?.find(({ x, width }) => event.offsetX >= x && event.offsetX < x + width)?.frame;
    }

    /** @param {KeyboardEvent} event */
    #onKey(event) {
        const chosen = this.#chosen;
        if (!chosen) return;
        const row = this.#rows[chosen.depth] ?? [];
        const at = row.findIndex((box) => box.frame === chosen);
        /** @type {Record<string, Frame | null | undefined>} */
        const moves = {
            ArrowUp: chosen.parent,
            ArrowDown: this.#rows[chosen.depth + 1]?.find((box) => box.frame.parent === chosen)?.frame,
            ArrowLeft: row[at - 1]?.frame,
            ArrowRight: row[at + 1]?.frame,
        };
        if (event.key === "Enter") this.#zoom(chosen);
        else if (event.key in moves) this.#choose(moves[event.key] ?? chosen);
        else return;
        event.preventDefault();
    }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {string} label
 * @param {number} room
 */
function fitLabel(context, label, room) {
    if (context.measureText(label).width <= room) return label;
    const short = shortName(label);
    const needed = context.measureText(short).width;
    if (needed <= room) return short;
    let length = Math.floor((short.length * room) / needed);
    while (length > 0 && context.measureText(`${short.slice(0, length)}…`).width > room) length--;
    return length > 0 ? `${short.slice(0, length)}…` : "";
}
