// The mosaic, with the contacts on one canvas over it. Leaflet's plane is in metres from a corner.

import { byId, element } from "./dom.js";

const TILE_PX = 256;
const COLOURS = { "": "#ffd24d", accept: "#2ee6a6", reject: "#ff6b6b" };
const MIN_RADIUS_PX = 2.5;
const PICK_PX = 12;
const SEABED_ROUND_CONTACT_M = 25;
const PIXELS_A_CELL = 8;

export class SurveyMap {
  number = null;
  #maps = [];
  #version = 0;
  #tiles = null;
  #contacts = [];
  #selected = null;
  #ring = null;
  #sketch = [];
  #drawing = 0;
  #canvas = element("canvas", "", "marks");

  constructor(onClick) {
    const options = { crs: L.CRS.Simple, minZoom: -12, zoomAnimation: false, fadeAnimation: false };
    const plain = { attributionControl: false, keyboard: false, doubleClickZoom: false };
    this.map = L.map("map", { ...options, ...plain }).setView([0, 0], 0);
    L.control.scale({ imperial: false }).addTo(this.map);
    byId("map").append(this.#canvas);
    this.map.on("move zoom resize", () => this.draw());
    this.map.on("click", ({ latlng }) => onClick([latlng.lng + this.#x0, latlng.lat + this.#y0]));
    new ResizeObserver(() => this.map.invalidateSize({ animate: false })).observe(byId("map"));
    byId("maps").addEventListener("input", (event) => this.#open(event.target.selectedIndex));
  }

  get #x0() {
    return this.#maps[this.number]?.low[0] ?? 0;
  }

  get #y0() {
    return this.#maps[this.number]?.low[1] ?? 0;
  }

  load(maps, version) {
    [this.#maps, this.#version] = [maps, version];
    byId("maps").replaceChildren(...maps.map((each) => element("option", each.name)));
    byId("maps").hidden = maps.length < 2;
    this.map.invalidateSize({ animate: false });
    if (maps.length) this.#open(Math.min(this.number ?? 0, maps.length - 1));
  }

  show(contacts) {
    this.#contacts = contacts;
    this.draw();
  }

  // The map keeps its scale, and moves only if the contact is not well within it.
  select(contact, ring = null) {
    const isNew = contact !== this.#selected;
    [this.#selected, this.#ring] = [contact, ring];
    if (contact?.map != null && isNew) {
      if (contact.map !== this.number) this.#open(contact.map);
      const place = this.#latLng(contact.x, contact.y);
      if (!this.map.getBounds().pad(-0.1).contains(place)) this.map.panTo(place, { animate: false });
    }
    this.draw();
  }

  showWhole() {
    const { low, high } = this.#maps[this.number];
    this.map.fitBounds([this.#latLng(...low), this.#latLng(...high)], { animate: false });
  }

  zoomTo(contact) {
    if (contact?.map == null) return;
    if (contact.map !== this.number) this.#open(contact.map);
    const sideM = Math.max(SEABED_ROUND_CONTACT_M, 2 * contact.length_m);
    const zoom = Math.min(Math.log2(this.map.getSize().y / sideM), this.map.getMaxZoom());
    this.map.setView(this.#latLng(contact.x, contact.y), Math.round(zoom), { animate: false });
  }

  sketch(points) {
    this.#sketch = points;
    this.draw();
  }

  pick([x, y]) {
    const distance = (each) => Math.hypot(each.x - x, each.y - y);
    const reachM = PICK_PX / 2 ** this.map.getZoom();
    const isNear = (each) => each.map === this.number && distance(each) < reachM + each.length_m / 2;
    return this.#contacts.filter(isNear).sort((a, b) => distance(a) - distance(b))[0];
  }

  // However often it is asked for, once a screen refresh.
  draw() {
    cancelAnimationFrame(this.#drawing);
    this.#drawing = requestAnimationFrame(() => this.#paint());
  }

  #paint() {
    const size = this.map.getSize();
    Object.assign(this.#canvas, { width: size.x, height: size.y });
    const pen = this.#canvas.getContext("2d");
    const scale = 2 ** this.map.getZoom();
    const corner = this.map.getBounds().getNorthWest();
    const [left, top] = [corner.lng + this.#x0, corner.lat + this.#y0];
    const toPixels = ([x, y]) => [(x - left) * scale, (top - y) * scale];
    const trace = (points) => {
      pen.beginPath();
      for (const point of points) pen.lineTo(...toPixels(point));
      pen.closePath();
      pen.stroke();
    };
    const circle = (x, y, radius) => {
      pen.beginPath();
      pen.arc(x, y, radius, 0, 2 * Math.PI);
      pen.stroke();
    };
    let colour = null;
    for (const each of this.#contacts) {
      const x = (each.x - left) * scale;
      const y = (top - each.y) * scale;
      const radius = 0.8 * each.length_m * scale;
      const isInView = x > -radius && y > -radius && x < size.x + radius && y < size.y + radius;
      if (each.map !== this.number || !isInView) continue;
      if (colour !== COLOURS[each.verdict]) {
        colour = pen.strokeStyle = pen.fillStyle = COLOURS[each.verdict];
      }
      if (radius < MIN_RADIUS_PX) pen.fillRect(Math.round(x) - 1, Math.round(y) - 1, 3, 3);
      else if (each.ring) trace(each.ring);
      else if (each !== this.#selected || !this.#ring) circle(x, y, radius);
    }
    if (this.#selected && this.#selected.map === this.number) {
      const { x, y, length_m, verdict } = this.#selected;
      pen.strokeStyle = COLOURS[verdict];
      if (this.#ring) trace(this.#ring);
      Object.assign(pen, { strokeStyle: "#fff", lineWidth: 2 });
      circle(...toPixels([x, y]), 0.7 * length_m * scale + PICK_PX);
    }
    pen.strokeStyle = "#4db8ff";
    trace(this.#sketch);
    for (const point of this.#sketch) circle(...toPixels(point), MIN_RADIUS_PX);
  }

  #latLng(x, y) {
    return L.latLng(y - this.#y0, x - this.#x0);
  }

  #open(number) {
    const isAnother = number !== this.number;
    this.number = byId("maps").selectedIndex = number;
    const { low, high, cell_m } = this.#maps[number];
    const maxZoom = Math.ceil(Math.log2(PIXELS_A_CELL / cell_m));
    const bounds = [this.#latLng(...low), this.#latLng(...high)];
    this.#tiles?.remove();
    this.map.setMaxZoom(maxZoom);
    if (isAnother) this.showWhole();
    this.#tiles = L.tileLayer("", { tileSize: TILE_PX, minZoom: -12, maxZoom, bounds });
    this.#tiles.getTileUrl = ({ x, y, z }) => {
      const cell = 2 ** -z;
      const corner = { x: low[0] + x * TILE_PX * cell, y: low[1] - y * TILE_PX * cell };
      const query = new URLSearchParams({ map: number, ...corner, cell, version: this.#version });
      return `/api/tile?${query}`;
    };
    this.#tiles.addTo(this.map);
    this.draw();
  }
}
