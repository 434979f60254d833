// Turns clicks on the pictures into a --points file, and into a --zones file.

const HINTS = {
  choose: "Click cards, dots or boxes to merge, split or drop them. Click a timeline to go to that moment.",
  point: "In one view, click four or more spots on the ground, far apart, whose places you know.",
  line: "Click the ends of the line, on the map or in a view. Its arrow points forward.",
  area: "Click the corners, on the map or in a view, and then the first again.",
};
const FEWEST_POINTS = 4;
const SNAP = 8; // pixels of the screen within which a click meets a corner or a picture's edge
const surfaces = [...document.querySelectorAll(".surface")];
const points = []; // each has a surface, a pixel, and x and y as typed
const zones = data.zones.map((feature, number) => ({ feature, number })); // a new one has a surface and corners
let sketch = null; // the zone that is being drawn

const round = (value, digits) => Number(value.toFixed(digits));
const viewOf = (surface) => data.views[surface.dataset.view];
const metres = (text) => (text.trim() ? Number(text.replace(",", ".")) : NaN);

function save(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  make("a", { href, download: name }).click();
}

function removing(list, item, also = () => {}) {
  const onclick = () => {
    list.splice(list.indexOf(item), 1);
    also();
    showTools();
  };
  return make("button", { onclick, ariaLabel: "Remove" }, "×");
}

function showPoints() {
  const rows = points.map((point, k) => {
    const fields = ["x", "y"].map((axis) => {
      const oninput = (event) => {
        point[axis] = event.target.value;
        showPointFiles();
      };
      return make("input", { value: point[axis], placeholder: axis, inputMode: "decimal", oninput });
    });
    const name = make("span", {}, `${k + 1}. ${viewOf(point.surface)}`);
    return make("div", { className: "row" }, name, ...fields, removing(points, point));
  });
  byId("points").replaceChildren(...rows);
  showPointFiles();
}

function showPointFiles() {
  const files = [...new Set(points.map((point) => point.surface))].map((surface) => {
    const rows = points.filter((p) => p.surface === surface).map((p) => [...p.pixel, metres(p.x), metres(p.y)]);
    const name = `${viewOf(surface)}.csv`;
    const disabled = rows.length < FEWEST_POINTS || !rows.flat().every(Number.isFinite);
    const onclick = () => save(name, ["u,v,x,y", ...rows, ""].join("\n"));
    const next = disabled ? "It needs four points with x and y." : `Then repeat the run with --points ${name}`;
    const button = make("button", { className: "main", disabled, onclick }, `Save ${name}`);
    return make("div", {}, button, make("p", { className: "soft" }, next));
  });
  byId("point-files").replaceChildren(...files);
}

function showZones() {
  const rows = zones.map((zone) => {
    const { properties, geometry } = zone.feature;
    const shapes = document.querySelectorAll(`[data-zone="${zone.number}"]`);
    const setting = (key) => (event) => {
      properties[key] = event.target.value.trim() || undefined;
      drawMarks();
    };
    const name = make("input", { value: properties.name ?? "", placeholder: "name", oninput: setting("name") });
    const roles = geometry.type.includes("Line") ? [""] : ["", "keep", "ignore"];
    const choices = roles.map((value) => new Option(value || "count", value, false, value === properties.role));
    const role = make("select", { onchange: setting("role"), disabled: roles.length === 1 }, ...choices);
    const remove = removing(zones, zone, () => shapes.forEach((shape) => shape.remove()));
    return make("div", { className: "row" }, name, role, remove);
  });
  byId("zones").replaceChildren(...rows);
  byId("finish").hidden = !(sketch?.corners.length >= 3);
}

function drawZone({ corners, feature }, size) {
  const [[x, y], [u, v] = [x, y]] = corners;
  const lines = [corners];
  if (feature?.geometry.type === "LineString") {
    const [dx, dy] = [y - v, u - x].map((part) => (part * size) / Math.hypot(u - x, v - y));
    const at = (ahead, aside) => [(x + u) / 2 + ahead * dx - aside * dy, (y + v) / 2 + ahead * dy + aside * dx];
    lines.push([at(0, 0), at(1, 0)], [at(0.7, 0.25), at(1, 0), at(0.7, -0.25)]);
  }
  const name = makeShape("text", { x, y, dy: "-.4em" }, feature?.properties.name ?? "");
  return makeShape("g", { class: feature?.properties.role ?? "" }, ...lines.map(makeLine), name);
}

function drawMarks() {
  for (const surface of surfaces) {
    const size = surface.viewBox.baseVal.width / 30;
    const ring = ([cx, cy]) => makeShape("circle", { cx, cy, r: size / 7 });
    const marks = [...zones, sketch].filter((zone) => zone?.surface === surface).map((zone) => drawZone(zone, size));
    if (sketch?.surface === surface) marks.push(...sketch.corners.map(ring));
    points.forEach(({ surface: own, pixel: [x, y] }, k) => {
      if (own === surface) marks.push(ring([x, y]), makeShape("text", { x, y, dy: "-.6em" }, k + 1));
    });
    surface.querySelector(".drawn").replaceChildren(...marks);
  }
  const counted = zones.map((zone) => zone.feature.properties).filter((properties) => !properties.role);
  const names = new Set(counted.map((properties) => properties.name).filter(Boolean));
  const unnamed = names.size < counted.length;
  byId("save-zones").disabled = unnamed || !zones.length;
  byId("save-zones").textContent = unnamed ? "Give each its own name" : "Save zones.geojson";
}

function finishSketch() {
  const { surface, corners, kind } = sketch;
  const map = data.maps[surface.dataset.map];
  if (kind === "area") corners.push(corners[0]);
  const onGround = ([u, v]) => [round(map.corner[0] + u * map.scale, 2), round(map.corner[1] - v * map.scale, 2)];
  const coordinates = map ? corners.map(onGround) : corners;
  let number = 1;
  while (zones.some((zone) => zone.feature.properties.name === `${kind} ${number}`)) number++;
  const place = map ? { group: map.group ?? undefined } : { view: viewOf(surface) };
  const geometry = kind === "area" ? { type: "Polygon", coordinates: [coordinates] } : { type: "LineString", coordinates };
  zones.push({ surface, corners, feature: { type: "Feature", properties: { name: `${kind} ${number}`, ...place }, geometry } });
  sketch = null;
}

function addCorner(surface, kind, pixel, reach) {
  if (sketch?.surface !== surface) sketch = { surface, kind, corners: [] };
  const { corners } = sketch;
  const meets = (corner) => corner && Math.hypot(corner[0] - pixel[0], corner[1] - pixel[1]) < reach;
  if (!meets(corners[0]) && !meets(corners.at(-1))) corners.push(pixel);
  else if (corners.length >= 3) return finishSketch();
  if (kind === "line" && corners.length === 2) finishSketch();
}

function press(surface, event) {
  const { tool } = document.body.dataset;
  if (tool === "choose") return toggle(Number(event.target.closest("[data-id]")?.dataset.id));
  const toPicture = surface.getScreenCTM().inverse();
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(toPicture);
  const { width, height } = surface.viewBox.baseVal;
  const reach = SNAP * toPicture.a;
  const snap = (value, side) => (value < reach ? 0 : value > side - reach ? side : round(value, 1));
  if (tool === "point") points.push({ surface, pixel: [round(x, 1), round(y, 1)], x: "", y: "" });
  else addCorner(surface, tool, [snap(x, width), snap(y, height)], reach);
  showTools();
  if (tool === "point") {
    event.preventDefault();
    byId("points").lastChild.querySelector("input").focus();
  }
}

function showTools() {
  const tool = (document.body.dataset.tool = document.querySelector("[name=tool]:checked").value);
  byId("hint").textContent = HINTS[tool];
  byId("marking").hidden = tool !== "point";
  byId("drawing").hidden = tool !== "line" && tool !== "area";
  showEdit();
  showPoints();
  showZones();
  drawMarks();
}

// Not on a click: while the map plays, the dot under the pointer is a new element by the time it is released.
for (const surface of surfaces) surface.onmousedown = (event) => event.button || press(surface, event);
byId("tools").onchange = () => {
  sketch = null;
  showTools();
};
byId("finish").onclick = () => {
  finishSketch();
  showTools();
};
byId("save-zones").onclick = () => {
  const features = zones.map((zone) => JSON.stringify(zone.feature));
  save("zones.geojson", `{"type": "FeatureCollection", "features": [\n${features.join(",\n")}\n]}\n`);
};
addEventListener("keydown", (event) => event.key === "Escape" && byId("tools").onchange());

showTools();
refresh();
openHash();
