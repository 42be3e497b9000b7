function shape(tag, attributes = {}, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const classes = (names) => Object.keys(names).filter((name) => names[name]).join(" ");

/** Replaces the picture of the dataflow graph with that of a phase. */
function drawGraph({ drawing, ops, edges, orders, critical }) {
  const [width, height] = drawing.node;
  const rows = drawing.rows.map((middle, cycle) =>
    shape(
      "g",
      { class: "row" },
      shape("rect", { y: middle - height / 2 - 5, width: "100%", height: height + 10, rx: 6 }),
      shape("text", { x: 6, y: middle + 4 }, `cycle ${cycle}`),
    ),
  );
  const follows = new Map(critical.map((op, at) => [op, critical[(at + 1) % critical.length]]));
  const paths = (kind, links) =>
    links.map(({ source, target, distance }, at) => {
      const names = classes({ [kind]: true, carried: distance, critical: follows.get(source) === target });
      return shape("path", { id: `${kind}-${at}`, class: names, d: drawing[kind][at] });
    });
  const nodes = ops.map((op, index) => {
    const names = classes({ op: true, critical: follows.has(index), slow: op.cycles > 1 });
    const place = `translate(${drawing.centres[index].join(" ")})`;
    return shape(
      "g",
      { id: `op-${index}`, class: names, tabindex: 0, role: "button", transform: place },
      shape("title", {}, fullLabel(index)),
      shape("rect", { x: -width / 2, y: -height / 2, width, height, rx: 6 }),
      shape("text", { class: "name", y: -3 }, `#${index} ${op.name}`),
      shape("text", { class: "operands", y: 12 }, op.brief),
      op.cycles > 1 ? shape("text", { class: "cycles", x: width / 2 - 2, y: -height / 2 - 3 }, `${op.cycles} cycles`) : "",
    );
  });
  const svg = $("#graph svg");
  svg.setAttribute("viewBox", `0 0 ${drawing.size.join(" ")}`);
  svg.replaceChildren(...rows, ...paths("order", orders), ...paths("edge", edges), ...nodes);
  $("#graph .legend .critical").hidden = !critical.length;
  $("#graph .legend .order").hidden = !orders.length;
}
