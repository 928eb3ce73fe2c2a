// The sortable table of functions.
import { byId } from "./data.js";
import { make, makeButton } from "./dom.js";
import { formatAmount, formatChange, formatShare, splitName } from "./format.js";
import { AFTER, BEFORE, WEIGHT } from "./profile.js";
/** @import { Data } from "./data.js" */
/** @import { Profile } from "./profile.js" */

const PAGE_OF_ROWS = 100;

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(id: number) => number | string} key what it sorts by
 * @property {(id: number) => HTMLElement} cell
 */

/**
 * @param {Profile} profile
 * @param {string} title
 * @param {Float64Array} weights by function
 * @returns {Column}
 */
function amountColumn(profile, title, weights, total = profile.totals[WEIGHT]) {
    const cell = (/** @type {number} */ id) => {
        const share = formatShare(weights[id], total);
        const made = make("td", "number bar", formatAmount(weights[id], profile.view.unit),
                          make("span", "share", share));
        made.style.setProperty("--share", share);
        return made;
    };
    return { title, key: (id) => weights[id], cell };
}

/**
 * @param {Profile} profile
 * @param {string} title
 * @param {Float64Array[]} columns each by function
 * @returns {Column}
 */
function changeColumn(profile, title, columns) {
    const key = (/** @type {number} */ id) => columns[AFTER][id] - columns[BEFORE][id];
    const cell = (/** @type {number} */ id) => {
        const verdict = profile.verdictOf(columns.map((column) => column[id]));
        return make("td", `number ${verdict}`, formatChange(key(id), profile.view.unit),
                    make("span", "share", verdict));
    };
    return { title, key, cell };
}

export class Table {
    #sortedBy = 0;
    #flipped = false;
    #limit = PAGE_OF_ROWS;
    /** @type {Column[]} */
    #columns = [];
    /** @type {number[]} */
    #ids = [];
    /** @type {{profile: Profile, exclusive: Float64Array[], inclusive: Float64Array[]} | null} */
    #summed = null;
    #data;
    #onPick;

    /**
     * @param {Data} data
     * @param {(name: string) => void} onPick
     */
    constructor(data, onPick) {
        this.#data = data;
        this.#onPick = onPick;
        byId("more").addEventListener("click", () => {
            this.#limit += PAGE_OF_ROWS;
            this.#fill();
        });
    }

    /**
     * @param {Profile} profile
     * @param {Uint8Array | null} marked the functions to list; null for all
     */
    show(profile, marked) {
        if (this.#summed?.profile !== profile) this.#summed = { profile, ...profile.byFunction() };
        const { exclusive, inclusive } = this.#summed;
        const figures = this.#data.compares
            ? [changeColumn(profile, "Exclusive change", exclusive),
               changeColumn(profile, "Inclusive change", inclusive),
               amountColumn(profile, "Inclusive in A", inclusive[BEFORE], profile.totals[BEFORE]),
               amountColumn(profile, "Inclusive in B", inclusive[AFTER], profile.totals[AFTER])]
            : [amountColumn(profile, "Exclusive", exclusive[WEIGHT]),
               amountColumn(profile, "Inclusive", inclusive[WEIGHT])];
        this.#columns = [...figures, ...this.#nameColumns()];
        this.#ids = [...this.#data.names.keys()].filter(
            (id) => inclusive[WEIGHT][id] > 0 && (!marked || marked[id]));
        this.#limit = PAGE_OF_ROWS;
        this.#fill();
    }

    /** @returns {Column[]} */
    #nameColumns() {
        const { names, kinds, kind_names } = this.#data;
        /** @type {Record<string, (id: number) => string>} */
        const of = {
            local: (id) => splitName(names[id]).local,
            module: (id) => splitName(names[id]).module,
            kind: (id) => kind_names[kinds[id]],
        };
        return [
            { title: "Function", key: of.local, cell: (id) =>
                make("td", "name", makeButton("link", of.local(id), () => this.#onPick(names[id]))) },
            { title: "Module", key: of.module, cell: (id) => make("td", "faint", of.module(id)) },
            { title: "Kind", key: of.kind, cell: (id) =>
                make("td", "faint", make("i", `swatch kind-${of.kind(id)}`), of.kind(id)) },
        ];
    }

    /**
     * @param {Column} column
     * @param {number} index
     * @param {boolean} ascending
     */
    #heading(column, index, ascending) {
        const heading = make("th", "", makeButton("", column.title, () => {
            this.#flipped = index === this.#sortedBy && !this.#flipped;
            this.#sortedBy = index;
            this.#fill();
            byId("table-head").querySelectorAll("button")[index].focus();
        }));
        if (index === this.#sortedBy) heading.ariaSort = ascending ? "ascending" : "descending";
        return heading;
    }

    #fill() {
        const { key } = this.#columns[this.#sortedBy];
        const rows = this.#ids.map((id) => ({ id, key: key(id) }));
        const ascending = (typeof rows[0]?.key === "string") !== this.#flipped;
        const sign = ascending ? 1 : -1;
        rows.sort((a, b) => (a.key < b.key ? -sign : a.key > b.key ? sign : 0));
        byId("table-head").replaceChildren(
            ...this.#columns.map((column, index) => this.#heading(column, index, ascending)));
        byId("table-body").replaceChildren(...rows.slice(0, this.#limit).map(
            ({ id }) => make("tr", "", ...this.#columns.map((column) => column.cell(id)))));
        byId("more").hidden = rows.length <= this.#limit;
        byId("more").textContent = `Show more (${rows.length - this.#limit} left)`;
    }
}
