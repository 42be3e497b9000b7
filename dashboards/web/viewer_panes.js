/** Scrolls the pane that holds `target`, but not the page. */
function reveal(target) {
  const pane = target.closest(".scroll");
  const [inner, outer] = [target.getBoundingClientRect(), pane.getBoundingClientRect()];
  const offset = (start, size, room) =>
    inner[start] < outer[start] || inner[start] + inner[size] > outer[start] + room
      ? inner[start] - outer[start] - (room - inner[size]) / 2
      : 0;
  const across = inner.width < outer.width ? offset("left", "width", pane.clientWidth) : 0;
  pane.scrollBy(across, offset("top", "height", pane.clientHeight));
}

/** Fits a pane's picture as far as its text stays readable, and lets the reader zoom. Returns how to fit it anew. */
function startPane(pane, { least, most, fitsHeight }) {
  const [svg, frame] = [$("svg", pane), $(".scroll", pane)];
  let chosen = null;
  const fitting = (withHeight) => {
    const { width, height } = svg.viewBox.baseVal;
    return Math.min((frame.offsetWidth - 16) / width, withHeight ? frame.offsetHeight / height : Infinity, most);
  };
  const scale = () => chosen ?? Math.max(fitting(fitsHeight), least);
  const resize = () => {
    const { width, height } = svg.viewBox.baseVal;
    const across = (frame.scrollLeft + frame.clientWidth / 2) / frame.scrollWidth;
    const down = (frame.scrollTop + frame.clientHeight / 2) / frame.scrollHeight;
    Object.assign(svg.style, { width: `${Math.floor(width * scale())}px`, height: `${Math.floor(height * scale())}px` });
    frame.scrollTo(across * frame.scrollWidth - frame.clientWidth / 2, down * frame.scrollHeight - frame.clientHeight / 2);
    $$(".selected", svg).forEach(reveal);
  };
  for (const button of $$("[data-zoom]", pane)) {
    button.onclick = () => {
      chosen = button.dataset.zoom === "fit" ? fitting(true) : scale() * Number(button.dataset.zoom);
      resize();
    };
  }
  addEventListener("resize", resize);
  return () => {
    chosen = null;
    resize();
    frame.scrollTop = 0;
  };
}
