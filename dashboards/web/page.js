const $ = (selector, within = document) => within.querySelector(selector);
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

/** An element. Text children stay text. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function unpack(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

/** A browser reads a packed library sooner than a plain one, and compiles it while the data is unpacked. */
async function loadLibrary(packed) {
  const src = URL.createObjectURL(await unpack(packed.textContent).blob());
  await new Promise((onload) => document.head.append(element("script", { src, charset: "utf-8", onload })));
}

const libraries = Promise.all($$(".library").map(loadLibrary));
const data = await unpack($("#data").textContent).json();
