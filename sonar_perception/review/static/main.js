// The review page: the contacts, what the keys do to them, and keeping up with the server.

import { ContactPane } from "./contact.js";
import { byId } from "./dom.js";
import { List } from "./list.js";
import { SurveyMap } from "./map.js";
import { Queue, get, post } from "./server.js";

const NEWS_MS = 1500;
const PREPARED = 2;
const HINTS = {
  add: "Click both ends of the object, or three or more points round it. Enter adds it; Esc cancels.",
  move: "Click where its centre is. Esc cancels.",
  outline: "Click three or more points round it. Enter saves; Backspace takes one back; Esc cancels.",
};

let contacts = new Map();
let selected = null;
let drawing = null;
let version = 0;
let eventsSeen = 0;
let undoKey = "";
let refusal = "";

const queue = new Queue();
const list = new List(select, onArranged);
const map = new SurveyMap(onMapClick);
const pane = new ContactPane(change);

async function load() {
  const survey = await get("survey");
  document.title = `Review: ${survey.name}`;
  byId("name").textContent = survey.name;
  undoKey = `undo ${survey.name}`;
  version = survey.version;
  contacts = new Map();
  pane.forget();
  byId("waterfall").hidden = !survey.has_pings;
  map.load(survey.maps, version);
  take(survey);
  const unreviewed = list.shown.find((each) => !each.verdict);
  await select(contacts.get(selected?.id) ?? unreviewed ?? list.shown[0]);
}

// A contact stays in its row when it is reviewed, so that the list does not move under the hand.
function take(news) {
  let isRearranged = news.gone.length > 0 || contacts.size === 0;
  for (const values of news.contacts) {
    const contact = {};
    news.columns.forEach((name, index) => (contact[name] = values[index]));
    isRearranged ||= !contacts.has(contact.id);
    contacts.set(contact.id, Object.assign(contacts.get(contact.id) ?? {}, contact));
    pane.forget(contact.id);
  }
  for (const id of news.gone) contacts.delete(id);
  eventsSeen = news.events;
  byId("deliver").disabled = news.delivered;
  if (isRearranged) list.arrange(contacts);
  if (isRearranged || news.contacts.length) redraw();
}

async function catchUp() {
  const news = await get("news", { events: eventsSeen });
  if (news.version !== version) return load();
  say(refusal || news.problem);
  take(news);
  if (news.gone.includes(selected?.id)) select(list.shown[0]);
  else if (news.contacts.some(([id]) => id === selected?.id)) select(selected);
}

function redraw() {
  const counts = { accept: 0, reject: 0, "": 0 };
  for (const each of contacts.values()) counts[each.verdict] += 1;
  const listed = list.shown.length < contacts.size ? `; ${list.shown.length} listed` : "";
  byId("counts").textContent =
    `${counts.accept} accepted, ${counts.reject} rejected, ${counts[""]} not reviewed${listed}`;
  list.draw();
  map.show(list.shown);
  pane.showTitle();
}

function onArranged() {
  redraw();
  if (!list.shown.includes(selected)) select(list.shown[0]);
}

async function select(contact) {
  if (contact !== selected && drawing?.mode !== "add") draw(null);
  selected = contact ?? null;
  list.select(selected);
  map.select(selected);
  try {
    const ring = await pane.show(selected);
    if (!ring) return;
    map.select(selected, ring);
    for (let ahead = 1; ahead <= PREPARED; ahead++) pane.prepare(list.beside(selected, ahead));
  } catch (error) {
    say(error.message);
  }
}

function step(by) {
  select(list.beside(selected, by) ?? selected);
}

function say(problem) {
  Object.assign(byId("problem"), { textContent: problem ?? "", hidden: !problem });
}

// If a request fails, the page is loaded again, so that it never shows a change that was not saved.
async function send(request) {
  byId("status").textContent = "Saving…";
  try {
    const answer = await queue.add(request);
    refusal = "";
    if (!queue.waiting) await queue.add(catchUp);
    if (!queue.waiting) byId("status").textContent = "Saved";
    return answer;
  } catch (error) {
    byId("status").textContent = "Not saved";
    say((refusal = `Not saved: ${error.message}`));
    version = 0;
  }
}

// The numbers of this tab's own changes, which outlive a reload.
function withUndoable(action) {
  const numbers = JSON.parse(sessionStorage.getItem(undoKey) ?? "[]");
  const result = action(numbers);
  sessionStorage.setItem(undoKey, JSON.stringify(numbers));
  return result;
}

function record(name, body) {
  const request = { version, ...body };
  return send(async () => {
    const answer = await post(name, request);
    withUndoable((numbers) => numbers.push(answer.event));
    return answer;
  });
}

function change(contact, values) {
  return record("change", { id: contact.id, values });
}

function decide(review, label = null) {
  if (!selected) return;
  change(selected, label ? { review, label } : { review });
  Object.assign(selected, { verdict: review ?? "" }, label && { label, kind: label });
  if (review) step(1);
  redraw();
}

async function undo() {
  const answer = await send(async () => {
    const event = withUndoable((numbers) => numbers.at(-1));
    const undone = event === undefined ? null : await post("undo", { event });
    withUndoable((numbers) => numbers.pop());
    return undone;
  });
  if (contacts.has(answer?.id)) select(contacts.get(answer.id));
}

function draw(mode) {
  const isPossible = mode === "add" || (mode && selected?.map === map.number);
  drawing = isPossible ? { mode, points: [] } : null;
  Object.assign(byId("hint"), { textContent: HINTS[mode] ?? "", hidden: !drawing });
  byId("map").classList.toggle("drawing", Boolean(drawing));
  map.sketch([]);
}

function onMapClick(point) {
  if (!drawing) return select(map.pick(point) ?? selected);
  drawing.points.push(point);
  map.sketch(drawing.points);
  if (drawing.mode === "move") finishDrawing();
}

async function finishDrawing() {
  if (!drawing || drawing.points.length < { move: 1, add: 2, outline: 3 }[drawing.mode]) return;
  const { mode, points } = drawing;
  draw(null);
  if (mode === "move") return change(selected, { place: points[0] });
  if (mode === "outline") return change(selected, { outline: points });
  const [[x0, y0], [x1, y1]] = points;
  const across = Math.hypot(x1 - x0, y1 - y0);
  const round = { place: [(x0 + x1) / 2, (y0 + y1) / 2], length_m: across, width_m: across };
  const values = points.length > 2 ? { outline: points } : round;
  const answer = await record("add", { map: map.number, values });
  if (contacts.has(answer?.id)) select(contacts.get(answer.id));
}

const ACTIONS = {
  a: () => decide("accept"),
  r: () => decide("reject"),
  c: () => decide(null),
  1: () => decide("accept", "boulder"),
  2: () => decide("accept", "rock"),
  3: () => decide("accept", "target"),
  j: () => step(1),
  k: () => step(-1),
  u: undo,
  h: () => pane.focus("height_m"),
  t: () => pane.focus("note"),
  n: () => draw("add"),
  m: () => draw("move"),
  o: () => draw("outline"),
  f: () => map.showWhole(),
  z: () => map.zoomTo(selected),
  x: () => document.body.classList.toggle("unmarked"),
  escape: () => draw(null),
  enter: finishDrawing,
  backspace: () => drawing?.points.pop() && map.sketch(drawing.points),
};
const SYNONYMS = { arrowdown: "j", arrowup: "k" };

addEventListener("keydown", (event) => {
  const pressed = event.key.toLowerCase();
  if (event.target.matches("input, select")) {
    if (pressed === "enter" || pressed === "escape") event.target.blur();
    return;
  }
  let key = SYNONYMS[pressed] ?? pressed;
  if (event.ctrlKey || event.metaKey || event.altKey) key = pressed === "z" ? "u" : "";
  // A key that is held down must not judge contacts that nobody has seen.
  const isIgnored = (event.repeat && key !== "j" && key !== "k") || (key === "enter" && !drawing);
  if (!Object.hasOwn(ACTIONS, key) || isIgnored) return;
  event.preventDefault();
  ACTIONS[key]();
});
for (const button of document.querySelectorAll("[data-key]")) {
  button.addEventListener("click", () => ACTIONS[button.dataset.key]());
}
for (const choice of document.querySelectorAll("select")) {
  choice.addEventListener("change", () => choice.blur());
}
byId("deliver").addEventListener("click", async () => {
  byId("status").textContent = "Writing the deliverables…";
  try {
    await queue.add(() => {});
    await post("deliver", {});
    byId("status").textContent = "The deliverables are up to date";
  } catch (error) {
    say((refusal = error.message));
  }
});
addEventListener("beforeunload", (event) => queue.waiting > 1 && event.preventDefault());

async function keepUp() {
  try {
    if (!queue.waiting) await queue.add(version ? catchUp : load);
  } catch (error) {
    say(`sonar-auv review does not answer, so nothing can be saved: ${error.message}`);
  }
  setTimeout(keepUp, NEWS_MS);
}

keepUp();
