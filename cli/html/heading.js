// What stands above the graphs: the facts, the findings and the warnings.
import { byId } from "./data.js";
import { make, makeButton } from "./dom.js";
import { splitName } from "./format.js";
/** @import { Data, Finding } from "./data.js" */

/**
 * @param {Finding} finding
 * @param {(name: string, view: string | null) => void} onPick
 */
function findingRow({ severity, text, method, line, command, view }, onPick) {
    const body = make("div", "", make("span", "", text));
    if (method) body.append(makeButton("link", splitName(method).local, () => onPick(method, view)));
    if (line) body.append(line);
    if (command) body.append(make("code", "", command));
    return make("li", "", make("span", `badge ${severity}`, severity), body);
}

/**
 * @param {Data} data
 * @param {(name: string, view: string | null) => void} onPick
 */
export function showHeading(data, onPick) {
    document.title = `${data.title} · selftrace`;
    byId("title").textContent = data.title;
    byId("facts").append(
        ...data.facts.map(([name, value]) => make("div", "", make("dt", "", name), make("dd", "", value))));
    const rows = data.findings.map((finding) => findingRow(finding, onPick));
    if (data.findings.every(({ severity }) => severity === "trigger") && !data.compares)
        rows.push(make("li", "", make("span", "badge passed", "no findings"),
                       "Nothing that was recorded crosses a threshold."));
    for (const warning of data.warnings)
        rows.push(make("li", "faint", make("span", "badge", "caveat"), warning));
    byId("findings").append(...rows);
    byId("findings").hidden = rows.length === 0;
}
