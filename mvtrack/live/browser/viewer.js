"use strict";
// Asks for the run's state several times a second, and shows it. Names are only ever set as text.

const PAUSE = 100; // milliseconds
const TRAIL = 4; // seconds
const ZONE_COLOURS = { "": "#fff", keep: "#78dc96", ignore: "#f0826e" };
const main = document.querySelector("main");
const status = document.querySelector("#status");
const panels = new Map();

function panel(key, tag) {
  if (!panels.has(key)) {
    const figure = main.appendChild(document.createElement("figure"));
    const [picture, caption] = [tag, "figcaption"].map((name) => figure.appendChild(document.createElement(name)));
    panels.set(key, { figure, picture, caption, trail: [], bounds: [Infinity, Infinity, -Infinity, -Infinity] });
  }
  return panels.get(key);
}

function showView(view) {
  const { figure, picture, caption } = panel(`view ${view.name}`, "img");
  const address = `views/${encodeURIComponent(view.name)}?${view.frame}`;
  figure.className = view.running ? "" : "away";
  caption.textContent = `${view.name} · ${!view.running ? "no frames" : view.frame ? `frame ${view.frame}` : "starting"}`;
  picture.alt = view.name;
  if (view.frame && picture.complete && picture.getAttribute("src") !== address) picture.src = address;
}

function showMap(map, seconds) {
  const own = panel(`map ${map.group}`, "canvas");
  const [width, height] = [own.picture.clientWidth, own.picture.clientHeight];
  Object.assign(own.picture, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  own.trail = [...own.trail.filter((old) => old.seconds > seconds - TRAIL), { seconds, targets: map.targets }];
  // The map grows at once to hold all, and shrinks slowly, so that one far target does not spoil it for good.
  const points = [...map.targets, ...map.cameras].map((one) => one.xy).concat(map.zones.flatMap((zone) => zone.outlines.flat()));
  own.bounds = own.bounds.map((old, k) => {
    const extreme = k < 2 ? Math.min : Math.max;
    const now = extreme(...points.map((xy) => xy[k % 2]));
    return Number.isFinite(old) ? extreme(now, old + (now - old) * 0.002) : now;
  });
  const [left, bottom, right, top] = own.bounds;
  const scale = Math.min((width - 90) / Math.max(right - left, 4), (height - 70) / Math.max(top - bottom, 4));
  const at = ([x, y]) => [width / 2 + (x - (left + right) / 2) * scale, height / 2 - (y - (bottom + top) / 2) * scale];
  const pen = own.picture.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "13px system-ui, sans-serif";

  function line(pixels, colour, thickness) {
    Object.assign(pen, { strokeStyle: colour, lineWidth: thickness, lineCap: "round", lineJoin: "round" });
    pen.beginPath();
    for (const point of pixels) pen.lineTo(...point);
    pen.stroke();
  }
  function mark([x, y], text, colour, radius) {
    pen.fillStyle = colour;
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.fill();
    pen.fillText(text, x + 7, y - 7);
  }

  const grid = 10 ** Math.ceil(Math.log10(16 / scale));
  const [x0, y0] = at([Math.round(left / grid) * grid, Math.round(top / grid) * grid]);
  for (let x = x0 % (grid * scale); x < width; x += grid * scale) line([[x, 0], [x, height]], "#333", 1);
  for (let y = y0 % (grid * scale); y < height; y += grid * scale) line([[0, y], [width, y]], "#333", 1);
  for (const zone of map.zones) {
    for (const outline of zone.outlines) line(outline.map(at), ZONE_COLOURS[zone.role], 1.5);
    mark(at(zone.outlines[0][0]), zone.caption, "#fff", 0);
  }
  for (const { name, xy, ahead } of map.cameras) {
    const reach = 18 / scale / Math.hypot(...ahead);
    line([at(xy), at([xy[0] + reach * ahead[0], xy[1] + reach * ahead[1]])], "#aaa", 2);
    mark(at(xy), name, "#aaa", 4);
  }
  for (const { id, xy, colour } of map.targets) {
    const trail = own.trail.flatMap((old) => old.targets.filter((one) => one.id === id).map((one) => at(one.xy)));
    line(trail, `rgb(${colour})`, 2);
    mark(at(xy), id, `rgb(${colour})`, 5);
  }
  own.caption.textContent = `the ground of ${map.cameras.map((one) => one.name).join(", ")} · squares of ${grid} m`;
}

function show(state) {
  const linked = state.groups.filter((names) => names.length > 1).map((names) => names.join(" + "));
  status.textContent = [
    `${state.seconds.toFixed(1)} s`,
    `${state.targets} in view`,
    ...(state.views.length > 1 ? [linked.length ? `linked: ${linked.join("; ")}` : "not linked yet"] : []),
    ...(state.blur ? ["only detected people are blurred"] : []),
  ].join(" · ");
  state.views.forEach(showView);
  for (const map of state.maps) showMap(map, state.seconds);
  for (const [key, { figure }] of panels) {
    if (key.startsWith("map") && !state.maps.some((map) => key === `map ${map.group}`)) {
      figure.remove();
      panels.delete(key);
    }
  }
}

async function refresh() {
  const state = await fetch("state").then((reply) => reply.json()).catch(() => null);
  setTimeout(refresh, state ? PAUSE : 10 * PAUSE);
  document.body.className = state ? "" : "ended";
  if (!state) status.textContent = "The run has ended.";
  else if (state.views) show(state);
}

refresh();
