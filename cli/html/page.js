// The page's state, and the controls that change it.
import { byId, readData } from "./data.js";
import { make, makeButton, oncePerFrame } from "./dom.js";
import { Flame } from "./flame.js";
import { formatAmount, formatChange, formatSeconds, formatShare, splitName } from "./format.js";
import { ROOT, calleeFrames, callerFrames } from "./frames.js";
import { showHeading } from "./heading.js";
import { AFTER, BEFORE, Profile, StackTree, WEIGHT } from "./profile.js";
import { Table } from "./table.js";
import { Timeline } from "./timeline.js";
/** @import { Frame } from "./frames.js" */

const [FLAME_TAB, TABLE_TAB, FIRST_REPORT_TAB] = [0, 1, 2];

const data = readData();
const tree = new StackTree(data);
const search = /** @type {HTMLInputElement} */ (byId("search"));
const darkSystem = matchMedia("(prefers-color-scheme: dark)");
const state = { tab: FLAME_TAB, view: 0, reversed: false, keepsZoom: true };
/** Each of these is null until it is next needed. */
const cache = {
    profile: /** @type {Profile | null} */ (null),
    root: /** @type {Frame | null} */ (null),
};
/** @type {Uint8Array | null} by function: whether the search finds it */
let marked = null;

const update = oncePerFrame(render);
const flame = new Flame({ label: labelOf, paint: paintOf, describe });
const table = new Table(data, (name) => pick(name, null));
const timeline = data.compares ? null : new Timeline(data, () => {
    cache.profile = cache.root = null;
    update();
});

function currentProfile() {
    cache.profile ??= new Profile(tree, data.views[state.view], timeline?.range ?? null);
    return cache.profile;
}

/** @param {Frame} frame */
function labelOf(frame) {
    if (frame.id === ROOT) return "all";
    const { module, local } = splitName(data.names[frame.id]);
    return local.startsWith("0x") ? `${module.replace(/\.so.*/, "")} ${local}` : local;
}

/**
 * @param {Frame} frame
 * @returns {[string, number]}
 */
function paintOf(frame) {
    if (marked?.[frame.id]) return ["match", 1];
    const fade = marked ? 0.4 : 1;
    if (!data.compares) {
        const kind = frame.id === ROOT ? "marker" : data.kind_names[data.kinds[frame.id]];
        /* Neighbours of one kind differ a little, so that the eye can follow a function. */
        return [`kind-${kind}`, fade * (1 - 0.06 * (frame.id & 3))];
    }
    const verdict = currentProfile().verdictOf(frame.sums);
    if (verdict === "noise" || verdict === "same") return ["kind-marker", fade];
    const change = Math.abs(frame.sums[AFTER] - frame.sums[BEFORE]) / frame.weight;
    return [verdict, fade * Math.min(0.35 + 2 * change, 1)];
}

/** @param {Frame} frame */
function describe(frame) {
    const profile = currentProfile();
    const { unit, name } = profile.view;
    const lines = [frame.id === ROOT ? `all ${name}` : labelOf(frame)];
    if (frame.id !== ROOT)
        lines.push(`${splitName(data.names[frame.id]).module} (${data.kind_names[data.kinds[frame.id]]})`);
    if (data.compares) {
        const [before, after] = [frame.sums[BEFORE], frame.sums[AFTER]];
        const noise = formatAmount(profile.noiseOf(frame.sums), unit);
        return [...lines, `${formatAmount(before, unit)} → ${formatAmount(after, unit)}`,
                `${formatChange(after - before, unit)} ± ${noise}: ${profile.verdictOf(frame.sums)}`];
    }
    lines.push(`${formatAmount(frame.weight, unit)}, ${formatShare(frame.weight, profile.totals[WEIGHT])}`);
    const own = frame.children.reduce((rest, child) => rest - child.weight, frame.weight);
    if (!state.reversed && frame.id !== ROOT) lines.push(`${formatAmount(own, unit)} in itself`);
    return lines;
}

/** @param {Profile} profile */
function renderToolbar(profile) {
    [...byId("views").children].forEach((button, index) => {
        button.ariaPressed = String(index === state.view);
    });
    byId("reverse").ariaPressed = String(state.reversed);
    byId("reverse").hidden = state.tab !== FLAME_TAB;
    byId("matched").textContent =
        marked ? `${formatShare(profile.weightThrough(marked), profile.totals[WEIGHT])} matched` : "";
    const times = timeline?.range?.map((slice) => formatSeconds(timeline.timeOf(slice)));
    byId("range").hidden = !times;
    byId("range").textContent = times ? `${times.join(" to ")} ✕` : "";
}

function render() {
    const isReport = state.tab >= FIRST_REPORT_TAB;
    [...byId("tabs").children].forEach((tab, index) => {
        tab.ariaSelected = String(index === state.tab);
    });
    byId("toolbar").hidden = isReport;
    byId("flame-panel").hidden = state.tab !== FLAME_TAB;
    byId("table-panel").hidden = state.tab !== TABLE_TAB;
    byId("report-panel").hidden = !isReport;
    if (isReport) {
        byId("report").textContent = data.reports[state.tab - FIRST_REPORT_TAB].text;
        byId("report-note").hidden = !timeline?.range;
        return;
    }
    const profile = currentProfile();
    renderToolbar(profile);
    if (state.tab === TABLE_TAB) {
        table.show(profile, marked);
    } else if (!cache.root) {
        cache.root = state.reversed ? callerFrames(profile) : calleeFrames(profile);
        flame.show(cache.root, state.keepsZoom);
        state.keepsZoom = true;
    }
    flame.draw();
}

/** @param {number} tab */
function showTab(tab) {
    if (tab < FIRST_REPORT_TAB + data.reports.length) state.tab = tab;
    update();
}

/** @param {number} view */
function showView(view) {
    Object.assign(state, { view, keepsZoom: false });
    cache.profile = cache.root = null;
    update();
}

function reverse() {
    Object.assign(state, { reversed: !state.reversed, keepsZoom: false });
    cache.root = null;
    update();
}

/** @param {string} text */
function find(text) {
    if (search.value !== text) search.value = text;
    const wanted = text.toLowerCase();
    marked = text ? Uint8Array.from(data.names, (name) => +name.toLowerCase().includes(wanted)) : null;
    update();
}

/**
 * @param {string} name
 * @param {string | null} viewName
 */
function pick(name, viewName) {
    const view = data.views.findIndex((candidate) => candidate.name === viewName);
    showView(view < 0 ? state.view : view);
    showTab(FLAME_TAB);
    find(name);
}

/** @param {boolean} dark */
function setTheme(dark) {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    flame.draw();
    timeline?.draw();
}

function switchTheme() {
    setTheme(document.documentElement.dataset.theme !== "dark");
}

function showKeys() {
    /** @type {HTMLDialogElement} */ (byId("keys")).showModal();
}

function stepBack() {
    if (search.value) find("");
    else if (!flame.zoomOut()) timeline?.select(null);
}

/** @param {KeyboardEvent} event */
function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || byId("keys").hasAttribute("open")) return;
    /** @type {Record<string, () => void>} */
    const actions = event.target === search
        ? { Escape: () => { find(""); search.blur(); }, Enter: () => byId("flame").focus() }
        : { "/": () => search.focus(), "?": showKeys, Escape: stepBack, r: reverse, t: switchTheme,
            f: () => byId("flame").focus(), s: () => byId("timeline").focus(),
            v: () => showView((state.view + 1) % data.views.length) };
    if (event.key in actions) actions[event.key]();
    else if (event.target !== search && /^[1-9]$/.test(event.key)) showTab(Number(event.key) - 1);
    else return;
    event.preventDefault();
}

function addControls() {
    ["Flame graph", "Functions", ...data.reports.map((report) => report.name)].forEach((name, tab) => {
        byId("tabs").appendChild(makeButton("", name, () => showTab(tab))).role = "tab";
    });
    byId("views").append(...data.views.map((view, at) => makeButton("", view.name, () => showView(at))));
    const legend = data.compares
        ? [["grew", "grew"], ["shrank", "shrank"], ["kind-marker", "within noise"]]
        : data.kind_names.filter((_, kind) => data.kinds.includes(kind))
              .map((name) => [`kind-${name}`, name]);
    for (const [colour, name] of legend)
        byId("legend").append(make("span", "", make("i", `swatch ${colour}`), name));
    const clicks = { reverse, theme: switchTheme, help: showKeys,
                     "zoom-out": () => flame.zoomOut(), range: () => timeline?.select(null) };
    for (const [id, action] of Object.entries(clicks)) byId(id).addEventListener("click", action);
    search.addEventListener("input", () => find(search.value));
    darkSystem.addEventListener("change", () => setTheme(darkSystem.matches));
    document.addEventListener("keydown", onKey);
    byId("timeline-card").hidden = !timeline;
}

setTheme(darkSystem.matches);
showHeading(data, pick);
addControls();
render();
