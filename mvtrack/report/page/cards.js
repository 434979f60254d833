// Shows a few cards at a time, and turns the chosen identities into an edit command.

const PAGE = 24; // cards
const markup = byId("cards").firstElementChild.textContent.split("</article>"); // escaped by the template
const FILTERS = {
  all: () => true,
  doubtful: (identity) => identity.flags > 0,
  single: (identity) => identity.views === 1,
  now: (identity) => identity.start - data.interval <= player.now && player.now <= identity.end + data.interval,
  chosen: (identity) => chosen.has(identity.id),
};
const roll = { room: PAGE, shown: null };
const edit = { options: [], words: [] };

function showCards() {
  const filter = document.querySelector("[name=filter]:checked").value;
  const words = byId("search").value.toLowerCase().split(/[\s,]+/).filter(Boolean);
  const named = ({ id, name }) => words.some((word) => word === String(id) || name.toLowerCase().startsWith(word));
  const found = [...identities.values()].filter((each) => FILTERS[filter](each) && (!words.length || named(each)));
  if (filter === "doubtful") found.sort((a, b) => b.flags - a.flags);
  const places = found.slice(0, roll.room).map((identity) => identity.place);
  if (roll.shown !== (roll.shown = places.join())) {
    byId("cards").innerHTML = places.map((place) => `${markup[place]}</article>`).join("");
  }
  for (const card of byId("cards").children) {
    Object.assign(card, { role: "checkbox", tabIndex: 0, ariaChecked: chosen.has(Number(card.id.slice(2))) });
  }
  const left = found.length - places.length;
  Object.assign(byId("more") ?? {}, { hidden: !left, textContent: `Show more (${left.toLocaleString("en")} left)` });
}

function showEdit() {
  const [first, ...others] = [...chosen].map((id) => identities.get(id));
  byId("editing").hidden = document.body.dataset.tool !== "choose" || !(first || edit.options.length);
  byId("choice").textContent = first ? `Chosen: ${[...chosen].join(", ")}` : "";
  byId("merge").disabled = !others.length;
  byId("split").disabled = !first || others.length || !(first.start < player.now && player.now <= first.end);
  byId("split").textContent = `Split at frame ${frameAt(player.now)}`;
  byId("drop").disabled = !first;
  byId("outcome").textContent = edit.words.join(" ");
  byId("command").textContent = edit.options.length ? ["mvtrack edit", data.out, ...edit.options].join(" ") : "";
}

function refresh() {
  drawChosenPaths();
  seek(player.now);
  showCards();
}

function toggle(id) {
  const identity = identities.get(id);
  if (!identity) return;
  if (!chosen.delete(id)) {
    chosen.add(id);
    if (!FILTERS.now(identity)) player.now = identity.start;
  }
  refresh();
}

function addEdit(option, words) {
  edit.options.push(option);
  edit.words.push(words);
  chosen.clear();
  refresh();
}

function openHash() {
  const id = Number(/^#id(\d+)$/.exec(location.hash)?.[1]);
  if (!identities.has(id)) return;
  if (!byId(`id${id}`)) {
    document.querySelector("[name=filter]").checked = true;
    byId("search").value = id;
  }
  chosen.delete(id);
  toggle(id);
  byId(`id${id}`)?.scrollIntoView({ block: "center" });
}

byId("cards").onclick = byId("cards").onkeydown = (event) => {
  const [card, timeline] = ["article", "svg"].map((tag) => event.target.closest(tag));
  if (!card || (event.key && ![" ", "Enter"].includes(event.key))) return;
  event.preventDefault();
  if (!timeline) return toggle(Number(card.id.slice(2)));
  const { left, width } = timeline.getBoundingClientRect();
  seek(interpolate([left, left + width], data.span, event.clientX));
};
byId("filters").onchange = byId("search").oninput = () => {
  roll.room = PAGE;
  showCards();
};
byId("more")?.addEventListener("click", () => {
  roll.room += 4 * PAGE;
  showCards();
});
byId("merge").onclick = () => {
  const [first, ...others] = chosen;
  addEdit(`--merge ${[...chosen]}`, `${others.join(", ")} will be ${first}.`);
};
byId("split").onclick = () => {
  const [[id], frame] = [chosen, frameAt(player.now)];
  addEdit(`--split ${id}@${frame}`, `${id} will be another from frame ${frame} on.`);
};
byId("drop").onclick = () => addEdit(`--drop ${[...chosen]}`, `${[...chosen].join(", ")} will go.`);
byId("clear").onclick = () => {
  edit.options.length = edit.words.length = 0;
  chosen.clear();
  refresh();
};
byId("copy").onclick = () => {
  getSelection().selectAllChildren(byId("command"));
  navigator.clipboard?.writeText(byId("command").textContent);
};
document.addEventListener("seek", () => {
  showEdit();
  if (document.querySelector("[name=filter]:checked").value === "now") showCards();
});
addEventListener("hashchange", openHash);
