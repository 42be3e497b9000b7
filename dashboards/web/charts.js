const PLOT_CONFIG = { responsive: true, displayModeBar: false, showSendToCloud: false, showTips: false };
const SMALL = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 4, roundingMode: "halfEven" });
const LARGE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0, roundingMode: "halfEven" });

function number(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "number") return value ?? "–";
  return (Math.abs(value) >= 1000 ? LARGE : SMALL).format(value);
}

/** Plotly reads tags in text. */
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** A packed table as an array for each column. */
function columns(table) {
  const expand = ({ distinct, codes }) => codes.map((code) => distinct[code] ?? null);
  return Object.fromEntries(Object.entries(table).map(([name, column]) => [name, expand(column)]));
}

/** A spreadsheet would run text that looks like a formula, so that gets a leading apostrophe. */
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const inert = value.replace(/^[=+\-@\t\r]/, "'$&");
  return /[",\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

function csv(table, rows = [...Object.values(table)[0].keys()]) {
  const lines = [Object.keys(table), ...rows.map((row) => Object.values(table).map((column) => column[row]))];
  return lines.map((line) => line.map(csvCell).join(",") + "\n").join("");
}

function offerDownloads(figure, name, csvText) {
  const plot = $(".plot", figure);
  const save = (text, type, extension) => {
    const href = URL.createObjectURL(new Blob([text], { type }));
    element("a", { href, download: `${name}.${extension}` }).click();
  };
  $("[data-download=csv]", figure).onclick = () => save(csvText(), "text/csv", "csv");
  $("[data-download=svg]", figure).onclick = async () => {
    const size = { width: Math.max(plot.clientWidth, 640), height: plot.clientHeight };
    save(await Plotly.toImage(plot, { format: "svg", imageDataOnly: true, ...size }), "image/svg+xml", "svg");
  };
}

function draw(plot, traces, layout) {
  plot.style.height = `${layout.height}px`;
  // A finger on a plot should scroll the page, not zoom.
  const dragmode = matchMedia("(pointer: coarse)").matches ? false : "zoom";
  return Plotly.react(plot, traces, { ...structuredClone(layout), dragmode }, PLOT_CONFIG);
}

async function startCharts() {
  for (const figure of $$("[data-chart]")) {
    const name = figure.dataset.chart;
    const chooser = $(".chooser", figure) ?? $(":scope > .bar .chooser", figure.closest("section"));
    const view = () => data.charts[name][chooser?.selectedIndex ?? 0];
    const show = () => draw($(".plot", figure), view().figure.data, view().figure.layout);
    chooser?.addEventListener("change", show);
    offerDownloads(figure, name, () => csv(columns(view().table)));
    await new Promise((resume) => setTimeout(resume)); // the page stays responsive between plots
    await show();
  }
}
