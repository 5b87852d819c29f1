// Loaded by a page of frames. Writes what is wrong with each framed page into its own body, as JSON.
function overlap(a, b) {
  const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
  const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
  return across > 1 && down > 0.3 * Math.min(a.height, b.height);
}

function plotFaults(svg) {
  const faults = [];
  const frame = svg.getBoundingClientRect();
  const texts = [...svg.querySelectorAll("text")].filter((text) => text.textContent.trim());
  const boxes = texts.map((text) => text.getBoundingClientRect());
  if (frame.width < 280 || frame.height < 140 || !svg.querySelector("path, polygon, image"))
    faults.push("a plot is not drawn");
  boxes.forEach((box, i) => {
    if (box.left < frame.left - 1 || box.right > frame.right + 1 || box.bottom > frame.bottom + 1)
      faults.push(`a label is cut off: ${texts[i].textContent}`);
    for (let j = 0; j < i; j++)
      if (overlap(box, boxes[j]))
        faults.push(`labels overlap: ${texts[j].textContent} and ${texts[i].textContent}`);
  });
  return faults;
}

function measure(frame) {
  const page = frame.contentDocument;
  const plots = [...page.querySelectorAll("svg")];
  const faults = plots.flatMap(plotFaults);
  if (page.documentElement.scrollWidth > page.documentElement.clientWidth)
    faults.push("the page overflows sideways");
  for (const element of page.querySelectorAll("*"))
    for (const { localName, value } of element.attributes)
      if (["src", "href", "srcset", "data"].includes(localName) && !/^(#|data:)/.test(value))
        faults.push(`it asks for ${value}`);
  for (const style of page.querySelectorAll("style"))
    if (/@import|url\((?!#)/.test(style.textContent)) faults.push("its style asks for a file");
  if (page.scripts.length) faults.push("it has a script");
  const ids = [...page.querySelectorAll("[id]")].map((element) => element.id);
  if (new Set(ids).size < ids.length) faults.push("ids clash");
  return { plots: plots.length, faults };
}

window.addEventListener("load", () => {
  document.body.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(measure));
});
