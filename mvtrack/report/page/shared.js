"use strict";
// What the other scripts share. Names reach the page only as text, never as markup.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const identities = new Map(
  data.cards.map(([id, name, colour, flags, views, start, end], place) => [
    id,
    { id, name, colour, flags, views, start, end, place },
  ]),
);
const chosen = new Set(); // IDs, in the order in which they were chosen
const mapSurfaces = [...document.querySelectorAll("[data-map]")];

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function makeShape(tag, attributes, ...children) {
  const element = document.createElementNS(document.querySelector("svg").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function makeLine(points) {
  return makeShape("path", { d: `M${points.flat().join(" ")}` });
}

// The first place in an increasing list whose value is past `value`.
function bisect(values, value) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}

function interpolate(xs, ys, x) {
  const after = bisect(xs, x);
  if (after === 0 || after === xs.length) return ys.at(after ? -1 : 0);
  return ys[after - 1] + ((ys[after] - ys[after - 1]) * (x - xs[after - 1])) / (xs[after] - xs[after - 1]);
}

document.body.classList.add("running");
