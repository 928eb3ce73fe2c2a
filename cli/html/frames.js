// The boxes of a flame graph. Children are worked out only when they are first drawn.
import { WEIGHT } from "./profile.js";
/** @import { Profile } from "./profile.js" */

export const ROOT = -1;

export class Frame {
    /** @type {Frame[] | null} */
    #children = null;
    #expand;

    /**
     * @param {Frame | null} parent
     * @param {number} id of the function, or ROOT
     * @param {number[]} sums by column
     * @param {(frame: Frame) => Frame[]} expand
     */
    constructor(parent, id, sums, expand) {
        this.parent = parent;
        /** @type {number} */
        this.depth = parent ? parent.depth + 1 : 0;
        this.id = id;
        this.sums = sums;
        this.weight = sums[WEIGHT];
        this.#expand = expand;
    }

    /** The heaviest first. */
    get children() {
        this.#children ??= this.#expand(this).sort((a, b) => b.weight - a.weight || a.id - b.id);
        return this.#children;
    }

    /** From the root to this frame. */
    get path() {
        const frames = [];
        for (let at = /** @type {Frame | null} */ (this); at; at = at.parent) frames.push(at);
        return frames.reverse();
    }
}

/**
 * Callers first.
 * @param {Profile} profile
 * @param {Frame | null} parent
 * @returns {Frame}
 */
export function calleeFrames(profile, parent = null, node = 0) {
    const { functions, firstChild, nextSibling } = profile.tree;
    const sums = profile.under.map((under) => under[node]);
    return new Frame(parent, parent ? functions[node] : ROOT, sums, (frame) => {
        const children = [];
        for (let child = firstChild[node]; child !== 0; child = nextSibling[child]) {
            if (profile.under[WEIGHT][child] > 0) children.push(calleeFrames(profile, frame, child));
        }
        return children;
    });
}

/**
 * The running function first, and then its callers. A frame owns a linked list of stacks, and
 * hands them on to its children when it is expanded.
 * @param {Profile} profile
 */
export function callerFrames(profile) {
    const { size, functions, parents, functionCount } = profile.tree;
    const next = new Int32Array(size);
    const reached = new Int32Array(size);
    const heads = new Int32Array(functionCount);

    /** @type {(parent: Frame | null, id: number, head: number) => Frame} */
    const frameOf = (parent, id, head) => {
        const sums = profile.own.map((own) => {
            let sum = 0;
            for (let stack = head; stack !== 0; stack = next[stack]) sum += own[stack];
            return sum;
        });
        return new Frame(parent, id, sums, (frame) => split(frame, head));
    };

    /** @type {(frame: Frame, head: number) => Frame[]} */
    const split = (frame, head) => {
        const ids = [];
        for (let stack = head, following; stack !== 0; stack = following) {
            following = next[stack];
            const node = reached[stack];
            if (node === 0) continue;
            const id = functions[node];
            if (heads[id] === 0) ids.push(id);
            reached[stack] = parents[node];
            next[stack] = heads[id];
            heads[id] = stack;
        }
        const children = ids.map((id) => frameOf(frame, id, heads[id]));
        for (const id of ids) heads[id] = 0;
        return children;
    };

    let head = 0;
    for (let node = 1; node < size; node++) {
        if (profile.own[WEIGHT][node] === 0) continue;
        reached[node] = node;
        next[node] = head;
        head = node;
    }
    return frameOf(null, ROOT, head);
}
