// One contact: its facts, every sighting, and the raw waterfall of one of them.

import { byId, element, fixed, svg } from "./dom.js";
import { get } from "./server.js";

const KEPT = 40;
const MARK_CELLS = 14;
const VERDICTS = { accept: "accepted", reject: "rejected", "": "not reviewed" };

export class ContactPane {
  #answers = new Map();
  #contact = null;

  constructor(onEdit) {
    for (const input of this.#inputs()) {
      input.addEventListener("change", () => {
        const number = input.value === "" ? null : Number(input.value);
        if (input.validity.badInput || !this.#contact) return;
        onEdit(this.#contact, { [input.name]: input.name === "note" ? input.value : number });
      });
    }
  }

  // Gives the contact's outline, or null if another contact is shown by then.
  async show(contact) {
    if (contact !== this.#contact) this.#clear();
    this.#contact = contact;
    this.showTitle();
    if (!contact) return null;
    const asked = this.#ask("contact", contact.id);
    const waterfall = this.#showWaterfall(contact, 0);
    const { row, ring, sightings } = await asked;
    if (contact !== this.#contact) return null;
    byId("facts").textContent = facts(row);
    for (const input of this.#inputs()) {
      if (input !== document.activeElement || !input.value) input.value = row[input.name] ?? "";
    }
    byId("sightings").replaceChildren(...sightings.map((each, n) => this.#closeUp(each, n)));
    await waterfall;
    if (contact !== this.#contact) return null;
    byId("contact-pane").dataset.shown = contact.id;
    return ring;
  }

  showTitle() {
    const contact = this.#contact;
    const text = contact ? `${contact.id}: ${contact.label}, ${VERDICTS[contact.verdict]}` : "";
    Object.assign(byId("title"), { textContent: text, className: contact?.verdict ?? "" });
  }

  // So that it is there at once when its turn comes.
  prepare(contact) {
    if (contact) for (const name of ["contact", "waterfall"]) this.#ask(name, contact.id);
  }

  forget(id = null) {
    if (id) this.#answers.delete(key("contact", id, 0));
    else this.#answers.clear();
  }

  focus(name) {
    byId("fields").querySelector(`[name=${name}]`).select();
  }

  #inputs() {
    return byId("fields").querySelectorAll("input");
  }

  // Nobody must judge one contact by the pictures of another.
  #clear() {
    for (const input of this.#inputs()) {
      input.blur();
      input.value = "";
    }
    byId("sightings").replaceChildren();
    byId("waterfall").querySelector("svg")?.replaceChildren();
  }

  #ask(name, id, sighting = 0) {
    const own = key(name, id, sighting);
    if (!this.#answers.has(own)) {
      const answer = get(name, { id, sighting });
      answer.catch(() => this.#answers.delete(own));
      this.#answers.set(own, answer);
      if (this.#answers.size > KEPT) this.#answers.delete(this.#answers.keys().next().value);
    }
    return this.#answers.get(own);
  }

  #closeUp(sighting, number) {
    const figure = element("figure", "", number ? "" : "chosen");
    const where = sighting.side ? `, ${fixed(sighting.range_m, 0)} m to ${sighting.side}` : "";
    const height = sighting.height_m ? `, ${fixed(sighting.height_m, 2)} m high` : "";
    const size = `${fixed(sighting.length_m, 2)} m long${height}`;
    const scale = sighting.image ? ` The picture is ${fixed(sighting.side_m, 1)} m wide.` : "";
    if (sighting.image) figure.append(picture(sighting, svg("polygon", { points: sighting.outline })));
    figure.append(element("figcaption", `${sighting.source}${where}: ${size}.${scale}`));
    figure.addEventListener("click", () => {
      for (const each of byId("sightings").children) each.classList.toggle("chosen", each === figure);
      this.#showWaterfall(this.#contact, number);
    });
    return figure;
  }

  async #showWaterfall(contact, number) {
    const view = await this.#ask("waterfall", contact.id, number);
    if (contact !== this.#contact) return;
    if (!view.image) {
      byId("waterfall").replaceChildren(element("figcaption", "There are no raw pings for it."));
      return;
    }
    const middle = view.size[0] / 2;
    const bottom = (side) => view.bottom.map(([row, out]) => [middle + side * out, row + 0.5]);
    const [cx, cy] = view.mark;
    const drawing = picture(
      view,
      ...[-1, 1].map((side) => svg("polyline", { points: bottom(side) })),
      svg("ellipse", { cx, cy, rx: 2 * MARK_CELLS, ry: MARK_CELLS }),
    );
    drawing.setAttribute("preserveAspectRatio", "none");
    const caption = "Raw pings in slant range, port on the left. The bottom track is blue.";
    byId("waterfall").replaceChildren(drawing, element("figcaption", caption));
  }
}

const key = (...parts) => JSON.stringify(parts);

function picture({ image, size: [width, height] }, ...marks) {
  const seabed = svg("image", { href: image, width, height });
  return svg("svg", { viewBox: `0 0 ${width} ${height}` }, seabed, ...marks);
}

function facts(row) {
  const degrees = row.lat == null ? "" : `${fixed(row.lat, 7)}, ${fixed(row.lon, 7)}\n`;
  const sigma = row.sigma_m == null ? "" : ` ± ${row.sigma_m} m`;
  const time = row.time ? `, ${row.time.slice(0, 19).replace("T", " ")} UTC` : "";
  const found = row.sightings ? `Score ${fixed(row.score, 2)}${time}` : "No model finds it";
  return `${degrees}x ${fixed(row.x, 2)}, y ${fixed(row.y, 2)}${sigma}\n${found}`;
}
