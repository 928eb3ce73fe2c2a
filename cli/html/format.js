// Figures and names as people read them.
/** @import { Unit } from "./data.js" */

/** @param {number} value */
function threeDigits(value) {
    return value.toFixed(value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2);
}

/**
 * @param {number} value
 * @param {Unit} unit
 */
export function formatAmount(value, unit) {
    if (unit === "count")
        return value.toLocaleString("en-US", { maximumFractionDigits: value < 100 ? 1 : 0 });
    const names = unit === "bytes" ? ["B", "kB", "MB", "GB", "TB"] : ["µs", "ms", "s"];
    let step = 0;
    for (; value >= 999.5 && step < names.length - 1; step++) value /= 1000;
    return `${step === 0 ? Math.round(value) : threeDigits(value)} ${names[step]}`;
}

/**
 * @param {number} value
 * @param {Unit} unit
 */
export function formatChange(value, unit) {
    return (value > 0 ? "+" : value < 0 ? "−" : "") + formatAmount(Math.abs(value), unit);
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
    return `${(whole > 0 ? (100 * part) / whole : 0).toFixed(1)}%`;
}

/** @param {number} time */
export function formatSeconds(time) {
    return `${Number((time / 1e6).toFixed(6))} s`;
}

/** @param {string} name `module!function` */
export function splitName(name) {
    const bang = name.indexOf("!");
    return { module: name.slice(0, Math.max(bang, 0)), local: name.slice(bang + 1) };
}

/**
 * Without its namespace, for a narrow frame.
 * @param {string} local
 */
export function shortName(local) {
    const end = local.search(/[<([]/);
    const parts = (end < 0 ? local : local.slice(0, end)).split(/(?<=\w\.|::)/);
    return parts.slice(-2).join("") + (end < 0 ? "" : local.slice(end));
}
