// Zoom and search for the flame graph that svg.c draws. Keep this file ASCII.
"use strict";

const NARROWEST_LABEL = 20; // pixels

const search = document.getElementById("search");
const reset = document.getElementById("reset");
const found = document.getElementById("found");

// In pre-order.
const boxes = Array.from(document.querySelectorAll(".box"), (element) => ({
    element,
    name: element.firstChild.textContent.split("\n")[0],
    start: Number(element.dataset.start),
    total: Number(element.dataset.total),
    y: Number(element.getAttribute("y")),
}));
let zoomed = boxes[0];

function contains(outer, inner) {
    return outer.y <= inner.y && outer.start <= inner.start &&
        inner.start < outer.start + outer.total;
}

function zoom(target) {
    zoomed = target;
    reset.disabled = target === boxes[0];
    const pixels = window.innerWidth;
    for (const box of boxes) {
        const inside = contains(target, box);
        const outside = !inside && contains(box, target);
        const { classList } = box.element;
        classList.toggle("hidden", !inside && !outside);
        classList.toggle("outer", outside);
        if (!inside && !outside)
            continue;
        const left = inside ? (box.start - target.start) / target.total : 0;
        const width = inside ? box.total / target.total : 1;
        box.element.setAttribute("x", `${100 * left}%`);
        box.element.setAttribute("width", `${100 * width}%`);
        classList.toggle("narrow", width * pixels < NARROWEST_LABEL);
    }
}

// Names are full of brackets, so a text counts both as itself and as a pattern, if it is one.
function matcher(text) {
    const holds = (name) => name.toLowerCase().includes(text.toLowerCase());
    try {
        const pattern = new RegExp(text, "i");
        return (name) => holds(name) || pattern.test(name);
    } catch {
        return holds;
    }
}

function highlight() {
    const matches = matcher(search.value);
    let sum = 0;
    let counted = 0; // where the last counted box ends; those under it add nothing
    for (const box of boxes) {
        const match = search.value !== "" && box !== boxes[0] && matches(box.name);
        box.element.classList.toggle("match", match);
        if (match && box.start >= counted) {
            sum += box.total;
            counted = box.start + box.total;
        }
    }
    const share = `${(100 * sum / boxes[0].total).toFixed(2)}% matches`;
    found.textContent = search.value === "" ? "" : sum > 0 ? share : "Nothing matches";
}

function takeKey(event) {
    if (event.key === "/" && event.target !== search) {
        event.preventDefault();
        search.focus();
    } else if (event.key === "Escape") {
        search.value = "";
        highlight();
        zoom(boxes[0]);
    }
}

if (boxes.length > 0) {
    for (const box of boxes)
        box.element.addEventListener("click", () => zoom(box));
    reset.addEventListener("click", () => zoom(boxes[0]));
    search.addEventListener("input", highlight);
    window.addEventListener("keydown", takeKey);
    window.addEventListener("resize", () => zoom(zoomed));
    document.getElementById("controls").style.visibility = "visible";
    zoom(zoomed);
}
