"use strict";
// Only one page of frames is ever in the document. Users' text goes in through textContent alone.
const byId = (id) => document.getElementById(id);
const { steps, classes, frames, runs } = JSON.parse(byId("data").textContent);
const conditions = [...new Set(frames.map((frame) => frame.condition).filter(Boolean))].sort();
const PAGE = 12, MOST_TAGS = 20, FALSE_ALARM = 0, IGNORED = 2, SVG = "http://www.w3.org/2000/svg";
const pictures = new Map();
let listed = [], page = 0, viewed = 0;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function shape(tag, attributes, text = "") {
  const made = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

function settings() {
  return {
    run: runs[byId("run").selectedIndex],
    least: Math.round(byId("score").value * steps),
    label: byId("class").selectedIndex - 1,
  };
}

// Calls visit(columns, index, kind) for each box of a frame that the settings let through.
function eachBox({ run: { truth, found }, least, label }, frame, visit) {
  for (let i = truth.start[frame]; i < truth.start[frame + 1]; i++) {
    if (label >= 0 && truth.label[i] !== label) continue;
    visit(truth, i, truth.ignore[i] ? "ignored" : truth.foundAt[i] >= least ? "truth" : "truth miss");
  }
  for (let i = found.start[frame]; i < found.start[frame + 1] && found.score[i] >= least; i++) {
    if (label >= 0 && found.label[i] !== label) continue;
    const outcome = found.outcome[i];
    visit(found, i, outcome === IGNORED ? "ignored" : outcome === FALSE_ALARM ? "found false" : "found");
  }
}

function count(chosen, frame) {
  const tally = { frame, hits: 0, misses: 0, alarms: 0 };
  eachBox(chosen, frame, (columns, index, kind) => {
    if (kind === "found") tally.hits++;
    else if (kind === "truth miss") tally.misses++;
    else if (kind === "found false") tally.alarms++;
  });
  return tally;
}

const counted = (number, one, many = `${one}s`) => `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
const share = (part, whole) => (whole ? `${((100 * part) / whole).toFixed(1)}%` : "-");

function picture(frame) {
  const image = Object.assign(new Image(), { alt: "RGB beside thermal", src: frames[frame].picture });
  image.onerror = () => image.parentNode?.classList.add("absent");
  return image;
}

function scene(chosen, frame, image, letters) {
  const [width, height] = frames[frame].size, size = width / letters;
  const boxes = shape("svg", { viewBox: `0 0 ${2 * width} ${height}`, "font-size": size });
  const tags = [];
  eachBox(chosen, frame, (columns, i, kind) => {
    const [x, y, w, h] = columns.box.slice(4 * i, 4 * i + 4);
    for (const left of [x, x + width]) {
      boxes.append(shape("rect", { class: kind, x: left, y, width: w, height: h }));
      if (!kind.startsWith("found") || tags.length >= 2 * MOST_TAGS) continue;
      const text = `${classes.length > 1 ? classes[columns.label[i]] : ""} ${(columns.score[i] / steps).toFixed(2)}`;
      const atRight = x > 0.8 * width;
      const place = { x: atRight ? left + w : left, y: Math.max(size, y - size / 4) };
      tags.push(shape("text", { ...place, "text-anchor": atRight ? "end" : "start" }, text));
    }
  });
  boxes.append(...tags.reverse());
  const made = element("div", image.complete && !image.naturalWidth ? "scene absent" : "scene", image, boxes);
  made.style.aspectRatio = `${2 * width} / ${height}`;
  return made;
}

function facts(name, { frame, hits, misses, alarms }) {
  const chips = [
    [frames[frame].condition, "", frames[frame].condition],
    [true, "", `${hits} found`],
    [misses, "misses", `${misses} missed`],
    [alarms, "alarms", counted(alarms, "false alarm")],
  ].filter(([wanted]) => wanted);
  const made = chips.map(([, kind, text]) => element("span", `chip ${kind}`, text));
  return element("figcaption", "facts", element("span", "name", name), ...made);
}

function drawPage() {
  const chosen = settings(), pages = Math.max(1, Math.ceil(listed.length / PAGE));
  page = Math.min(page, pages - 1);
  // Pictures that stay on the page are kept, so that the slider does not make them flicker.
  const kept = new Map(pictures);
  pictures.clear();
  const cards = listed.slice(page * PAGE, (page + 1) * PAGE).map((tally, index) => {
    const { frame } = tally;
    pictures.set(frame, kept.get(frame) ?? picture(frame));
    const card = element("figure", "card", scene(chosen, frame, pictures.get(frame), 34), facts(frames[frame].name, tally));
    card.tabIndex = 0;
    card.onclick = () => view(page * PAGE + index);
    card.onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      card.click();
    };
    return card;
  });
  byId("frames").replaceChildren(...cards);
  byId("page").textContent = listed.length ? `Page ${page + 1} of ${pages}` : "No frame matches";
  byId("previous").disabled = page === 0;
  byId("next").disabled = page === pages - 1;
}

function update() {
  const chosen = settings(), condition = conditions[byId("condition").selectedIndex - 1];
  const query = byId("search").value.trim().toLowerCase();
  const tallies = frames.flatMap((frame, index) => {
    const named = !query || `${frame.name} ${frame.sequence ?? ""}`.toLowerCase().includes(query);
    return named && (!condition || frame.condition === condition) ? [count(chosen, index)] : [];
  });
  const [hits, misses, alarms] = ["hits", "misses", "alarms"].map((key) => tallies.reduce((sum, each) => sum + each[key], 0));
  const filters = { all: () => true, misses: (t) => t.misses, false: (t) => t.alarms, clean: (t) => !t.misses && !t.alarms };
  listed = tallies.filter(filters[byId("show").value]);
  if (byId("order").value === "worst") listed.sort((a, b) => b.misses + b.alarms - a.misses - a.alarms);
  byId("score-value").textContent = Number(byId("score").value).toFixed(2);
  byId("totals").textContent = [
    `${listed.length.toLocaleString("en")} of ${counted(tallies.length, "frame")}`,
    counted(misses, "miss", "misses"),
    counted(alarms, "false alarm"),
    `precision ${share(hits, hits + alarms)}`,
    `recall ${share(hits, hits + misses)}`,
  ].join(" · ");
  drawPage();
}

function view(position) {
  if (!listed[position]) return;
  viewed = position;
  const { frame } = listed[position];
  const rows = runs.map((run) => {
    const chosen = { ...settings(), run };
    const row = element("figure", "", facts(run.name, count(chosen, frame)), scene(chosen, frame, picture(frame), 56));
    const src = run.fusion[frame];
    if (src) row.append(Object.assign(element("img", "fusion"), { src, alt: "The gates and the fused image" }));
    return row;
  });
  byId("viewer-name").textContent = frames[frame].name;
  byId("viewer-body").replaceChildren(...rows);
  if (!byId("viewer").open) byId("viewer").showModal();
}

function turn(by) {
  page += by;
  drawPage();
  byId("gallery").scrollIntoView();
}

for (const [id, names] of [["run", runs.map((run) => run.name)], ["class", classes], ["condition", conditions]]) {
  byId(id).append(...names.map((name) => new Option(name)));
  byId(id).parentNode.hidden = names.length < 2;
}
byId("controls").oninput = (event) => {
  if (event.target.id !== "score" && event.target.id !== "run") page = 0;
  update();
};
byId("controls").onsubmit = (event) => event.preventDefault();
byId("previous").onclick = () => turn(-1);
byId("next").onclick = () => turn(1);
byId("viewer").onkeydown = (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (step) view(viewed + step);
};
update();
