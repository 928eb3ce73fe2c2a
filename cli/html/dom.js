// Traced text reaches the page only as text nodes and on canvases, never as markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function make(tag, className, ...children) {
    const made = document.createElement(tag);
    if (className) made.className = className;
    made.append(...children);
    return made;
}

/**
 * @param {string} className
 * @param {string} label
 * @param {() => void} action
 */
export function makeButton(className, label, action) {
    const button = make("button", className, label);
    button.addEventListener("click", action);
    return button;
}

/** @param {string} name of a variable in the style sheet */
export function colourOf(name) {
    return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/**
 * Clears the canvas, and gives a context that draws in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function prepareCanvas(canvas, width, height) {
    canvas.style.height = `${height}px`;
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `12px ${getComputedStyle(canvas).fontFamily}`;
    context.textBaseline = "middle";
    return context;
}

/**
 * A function that runs `work` before the next paint, once however often it is called.
 * @param {() => void} work
 */
export function oncePerFrame(work) {
    let waiting = false;
    return () => {
        if (waiting) return;
        waiting = true;
        requestAnimationFrame(() => {
            waiting = false;
            work();
        });
    };
}

const tooltip = document.body.appendChild(make("div", "tooltip"));
tooltip.hidden = true;

/**
 * @param {MouseEvent} event
 * @param {string[]} lines the first is the heading; none hides it
 */
export function showTooltip(event, lines) {
    tooltip.hidden = lines.length === 0;
    tooltip.replaceChildren(...lines.map((line) => make("div", "", line)));
    const left = Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 20);
    const below = event.clientY + 18;
    const fits = below + tooltip.offsetHeight < innerHeight;
    tooltip.style.left = `${Math.max(left, 0)}px`;
    tooltip.style.top = `${fits ? below : event.clientY - tooltip.offsetHeight - 10}px`;
}
