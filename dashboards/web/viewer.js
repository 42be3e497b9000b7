const STEP_MILLISECONDS = 900;
const LONG_NAME = 10;
const ii = data.slots.length;
const view = { slot: 0, selected: null, timer: null };
const byId = (id) => document.getElementById(id);
const label = (op) => `${data.ops[op].name} #${op}`;

function unmark(...names) {
  for (const name of names) for (const each of $$(`main :is(svg, ol) .${name}`)) each.classList.remove(name);
}

function showSlot(slot) {
  view.slot = $("#slot").value = (slot + ii) % ii;
  $("#slot-name").value = `slot ${view.slot} of 0–${ii - 1}`;
  const owners = data.slots[view.slot];
  unmark("busy");
  for (const key of Object.keys(owners)) byId(key).classList.add("busy");
  for (const tile of $$(".tile")) {
    const index = owners[tile.id];
    const op = data.ops[index];
    $(".name", tile).textContent = op?.name ?? "";
    $(".name", tile).classList.toggle("long", op?.name.length >= LONG_NAME);
    $(".when", tile).textContent = op ? `#${index}, cycle ${op.time}` : "";
    tile.classList.toggle("critical", data.critical.includes(index));
    tile.classList.toggle("selected", index === view.selected);
  }
  $$(".row").forEach((row, cycle) => row.classList.toggle("now", ii > 1 && cycle % ii === view.slot));
}

/** Scrolls the pane that holds `target`, but not the page. */
function reveal(target) {
  const pane = target.closest(".scroll");
  const [inner, outer] = [target.getBoundingClientRect(), pane.getBoundingClientRect()];
  const offset = (start, size) =>
    inner[start] < outer[start] || inner[start] + inner[size] > outer[start] + outer[size]
      ? inner[start] - outer[start] - (outer[size] - inner[size]) / 2
      : 0;
  pane.scrollBy(inner.width < outer.width ? offset("left", "width") : 0, offset("top", "height"));
}

function routeRow(edge, direction) {
  const other = direction === "input" ? edge.source : edge.target;
  const button = element("button", { className: "link", onclick: () => select(other) }, label(other));
  const waves = edge.distance ? `; ${edge.distance} wave${edge.distance > 1 ? "s" : ""} later` : "";
  const cells = [direction === "input" ? "from" : "to", button, edge.route + waves];
  return element("tr", { className: direction }, ...cells.map((cell) => element("td", {}, cell)));
}

function select(index) {
  const op = data.ops[index];
  view.selected = index;
  unmark("selected", "input", "output");
  const rows = [];
  for (const [direction, end] of [["input", "target"], ["output", "source"]]) {
    data.edges.forEach((edge, position) => {
      if (edge[end] !== index) return;
      for (const key of [`edge-${position}`, ...edge.resources]) byId(key).classList.add(direction);
      rows.push(routeRow(edge, direction));
    });
  }
  for (const each of [byId(`op-${index}`), byId(op.tile), byId(`line-${op.line}`)].filter(Boolean)) {
    each.classList.add("selected");
    reveal(each);
  }
  const facts = [
    `Tile ${op.place}, cycle ${op.time} (slot ${op.time % ii}).`,
    op.line ? `Source line ${op.line}.` : "Added by the compiler.",
    op.immediates.length ? `Immediates: ${op.immediates.join(", ")}.` : "",
    data.critical.includes(index) ? "On the critical recurrence." : "",
  ];
  $("#selection").replaceChildren(
    element("h3", {}, `${label(index)} ${op.variant}`),
    element("p", {}, facts.join(" ")),
    element("table", {}, element("tbody", {}, ...rows)),
  );
  play(false);
  showSlot(op.time);
}

function play(playing) {
  clearInterval(view.timer);
  view.timer = playing ? setInterval(() => showSlot(view.slot + 1), STEP_MILLISECONDS) : null;
  $("#play").textContent = playing ? "Pause" : "Play";
}

function step(by) {
  play(false);
  showSlot(view.slot + by);
}

/** Fits a pane's picture, unless its text would be too small to read, and lets the reader zoom. */
function startPane(pane, fitsHeight) {
  const [svg, frame] = [$("svg", pane), $(".scroll", pane)];
  const { width, height } = svg.viewBox.baseVal;
  let zoom = 1;
  const resize = () => {
    const fit = Math.min((frame.offsetWidth - 16) / width, fitsHeight ? frame.offsetHeight / height : Infinity);
    const scale = zoom * Math.min(Math.max(fit, fitsHeight ? 0.42 : 0.66), fitsHeight ? 1.3 : 1);
    Object.assign(svg.style, { width: `${Math.floor(width * scale)}px`, height: `${Math.floor(height * scale)}px` });
  };
  for (const button of $$("[data-zoom]", pane)) {
    button.onclick = () => {
      zoom *= Number(button.dataset.zoom);
      resize();
    };
  }
  addEventListener("resize", resize);
  resize();
}

$("#previous").onclick = () => step(-1);
$("#next").onclick = () => step(1);
$("#play").onclick = () => play(!view.timer);
$("#slot").oninput = (event) => step(event.target.valueAsNumber - view.slot);
addEventListener("keydown", (event) => {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (by && event.target.id !== "slot" && !event.altKey) step(by);
});
$("#array svg").onclick = (event) => {
  const owner = data.slots[view.slot][event.target.closest("[id]").id];
  if (owner !== undefined) select(owner);
};
$$(".op").forEach((node, index) => {
  node.onclick = () => select(index);
  node.onkeydown = (event) => event.key === "Enter" && select(index);
});
for (const line of $$("#source .mapped")) {
  const ops = [...data.ops.keys()].filter((index) => `line-${data.ops[index].line}` === line.id);
  line.onclick = () => select(ops[(ops.indexOf(view.selected) + 1) % ops.length]);
}

const hint = "Choose an operation in the array, the graph or the source to see its place and its routes.";
$("#selection").append(element("h3", {}, "Selection"), element("p", { className: "note" }, hint));
showSlot(0);
startPane($("#array"), true);
startPane($("#graph"), false);
