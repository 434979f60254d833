// Plays the map through time.

const TRAIL = 4; // seconds
const player = { now: data.moment, playing: false };

function summed(steps, unit) {
  let sum = 0;
  return steps.map((step) => (sum += step) * unit);
}

const paths = data.paths.map(([id, map, t, x, y]) => ({
  id,
  map,
  t: summed(t, 0.01),
  x: summed(x, 0.5),
  y: summed(y, 0.5),
}));

// The first view's frame, counted on past its ends.
function frameAt(seconds) {
  const [frames, times] = data.clock;
  const within = Math.min(Math.max(seconds, times[0]), times.at(-1));
  return Math.round(interpolate(times, frames, within) + (seconds - within) / data.interval);
}

function formatClock(seconds) {
  const text = new Date(Math.round(Math.abs(seconds) * 10) * 100).toISOString().slice(14, 21);
  const hours = Math.floor(Math.abs(seconds) / 3600);
  return (seconds <= -0.05 ? "-" : "") + (hours ? `${hours}:${text}` : text.replace(/^0/, ""));
}

function pointsOf({ x, y }, from = 0, to = x.length) {
  return x.slice(from, to).map((value, k) => [value, y[from + k]]);
}

function drawTarget(path) {
  const [x, y] = [path.x, path.y].map((values) => interpolate(path.t, values, player.now));
  const trail = pointsOf(path, bisect(path.t, player.now - TRAIL), bisect(path.t, player.now));
  return makeShape(
    "g",
    { color: identities.get(path.id).colour, "data-id": path.id },
    makeLine([...trail, [x, y]]),
    makeShape("circle", { cx: x, cy: y, r: chosen.has(path.id) ? 13 : 9 }),
    makeShape("text", { x, y: y - 16 }, path.id),
  );
}

function moveCameras(surface, moving) {
  for (const [name, times, ...pose] of moving) {
    const [x, y, heading] = pose.map((values) => interpolate(times, values, player.now));
    const camera = [...surface.querySelectorAll(".camera")].find((each) => each.dataset.name === name);
    camera?.setAttribute("transform", `translate(${x} ${y})`);
    camera?.firstChild.setAttribute("transform", `rotate(${heading})`);
  }
}

function seek(seconds) {
  const [start, end] = data.span;
  const now = (player.now = Math.min(Math.max(seconds, start), end));
  byId("time").value = now;
  byId("now").value = `${formatClock(now)}, frame ${frameAt(now)}`;
  byId("cards").style.setProperty("--now", `${(100 * (now - start)) / (end - start)}%`);
  const slack = Math.max(data.interval / 2, 0.01);
  const present = paths.filter(({ t }) => t[0] - slack <= now && now <= t.at(-1) + slack);
  mapSurfaces.forEach((surface, map) => {
    surface.querySelector(".targets").replaceChildren(...present.filter((p) => p.map === map).map(drawTarget));
    moveCameras(surface, data.maps[map].moving);
  });
  document.dispatchEvent(new Event("seek"));
}

function drawChosenPaths() {
  mapSurfaces.forEach((surface, map) => {
    const own = paths.filter((path) => path.map === map && chosen.has(path.id));
    const lines = own.map((path) => makeShape("g", { color: identities.get(path.id).colour }, makeLine(pointsOf(path))));
    surface.querySelector(".chosen").replaceChildren(...lines);
  });
}

function play(playing) {
  cancelAnimationFrame(player.request);
  player.playing = playing;
  byId("play").textContent = playing ? "Pause" : "Play";
  if (!playing) return;
  if (player.now >= data.span[1]) seek(data.span[0]);
  let before = performance.now();
  const advance = () => {
    const time = performance.now();
    seek(player.now + ((time - before) / 1000) * byId("speed").value);
    before = time;
    if (player.now >= data.span[1]) play(false);
    else player.request = requestAnimationFrame(advance);
  };
  player.request = requestAnimationFrame(advance);
}

byId("play").onclick = () => play(!player.playing);
byId("time").oninput = (event) => seek(event.target.valueAsNumber);
