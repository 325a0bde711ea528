// The contacts, sorted and filtered. Only the rows in view are in the document.

import { byId, element, fixed } from "./dom.js";

const ROW_PX = 24;
const MARKS = { accept: "✓", reject: "✗", "": "" };
const TEXT_COLUMNS = ["id", "label", "verdict"];

export class List {
  shown = [];
  #contacts = new Map();
  #selected = null;
  #sort = null;

  constructor(onSelect, onChange) {
    const refresh = () => {
      this.arrange(this.#contacts);
      onChange();
    };
    byId("list").addEventListener("scroll", () => this.draw());
    addEventListener("resize", () => this.draw());
    byId("rows").addEventListener("click", (event) => {
      const row = event.target.closest(".row");
      if (row) onSelect(this.#contacts.get(row.dataset.id));
    });
    for (const filter of byId("list-pane").querySelectorAll("select, input")) {
      filter.addEventListener("input", refresh);
    }
    for (const heading of byId("headings").children) {
      heading.addEventListener("click", () => {
        this.#sortBy(heading);
        refresh();
      });
    }
  }

  arrange(contacts) {
    this.#contacts = contacts;
    this.shown = [...contacts.values()].filter(wanted());
    if (this.#sort) this.shown.sort(comparison(this.#sort));
    byId("rows").style.height = `${this.shown.length * ROW_PX}px`;
    this.draw();
  }

  beside(contact, step) {
    return this.shown[this.shown.indexOf(contact) + step];
  }

  select(contact) {
    this.#selected = contact;
    const list = byId("list");
    const top = this.shown.indexOf(contact) * ROW_PX;
    const lowest = top + 3 * ROW_PX - list.clientHeight;
    if (top >= 0) list.scrollTop = Math.min(Math.max(list.scrollTop, lowest), top);
    this.draw();
  }

  draw() {
    const list = byId("list");
    const first = Math.floor(list.scrollTop / ROW_PX);
    const inView = this.shown.slice(first, first + Math.ceil(list.clientHeight / ROW_PX) + 1);
    byId("rows").replaceChildren(...inView.map((each, index) => this.#row(each, first + index)));
  }

  #row(contact, index) {
    const row = element("div", "", `row ${contact.verdict}`);
    const numbers = [contact.length_m, contact.height_m, contact.score].map((n) => fixed(n, 2));
    const cells = [contact.id, contact.label, ...numbers, contact.sightings, MARKS[contact.verdict]];
    row.append(...cells.map((text) => element("span", text)));
    row.dataset.id = contact.id;
    row.style.top = `${index * ROW_PX}px`;
    row.role = "option";
    row.ariaSelected = contact === this.#selected;
    return row;
  }

  #sortBy(heading) {
    const column = heading.dataset.sort;
    const usual = TEXT_COLUMNS.includes(column) ? 1 : -1;
    this.#sort = { column, sign: this.#sort?.column === column ? -this.#sort.sign : usual };
    for (const each of byId("headings").children) each.classList.toggle("sorted", each === heading);
  }
}

function wanted() {
  const verdict = byId("verdict-filter").value;
  const kind = byId("kind-filter").value;
  const leastLength = Number(byId("length-filter").value);
  const text = byId("text-filter").value.trim().toLowerCase();
  const words = (each) => [each.id, each.label, each.source, each.note].join(" ").toLowerCase();
  return (each) =>
    (verdict === "all" || each.verdict === verdict) &&
    (kind === "all" || each.kind === kind) &&
    each.length_m >= leastLength &&
    (!text || words(each).includes(text));
}

// Blanks come last, either way.
function comparison({ column, sign }) {
  return (first, second) => {
    const [a, b] = [first[column], second[column]];
    if (a == null || b == null) return (a == null) - (b == null);
    return sign * ((a > b) - (a < b));
  };
}
