// @ts-check

/** @typedef {[name: string, kind: string, group: string, own: number, retained: number, retainer: number | null]} Row */
/** @typedef {{name: string, label?: string, group: string, size: number, matched: number, children: Tile[], parent?: Tile, row?: Row}} Tile */
/** @typedef {{x: number, y: number, width: number, height: number}} Box */

const LABEL_HEIGHT = 17;
const MIN_AREA = 16;
const MAX_DEPTH = 6;

/** @param {string} selector */
const element = (selector) => /** @type {HTMLInputElement} */ (document.querySelector(selector));

/** @type {{file: string, totals: string, entries: Row[]}} */
const { file, totals, entries } = JSON.parse(element("#data").textContent ?? "");

/** @type {Tile[]} The current tree, each tile after its parent. */
let tiles = [];
/** @type {Tile} */
let zoomed;

/** @param {Tile | undefined} parent @param {string} name @param {string} group @param {Row} [row] */
function add(parent, name, group, row) {
  /** @type {Tile} */
  const tile = { name, group, size: 0, matched: 0, children: [], parent, row };
  parent?.children.push(tile);
  tiles.push(tile);
  return tile;
}

/** Nests by crate, and then by the module or class that follows it in a name. @param {Tile} root */
function nestByNamespace(root) {
  /** @type {Map<string, Tile>} */
  const folders = new Map();
  for (const row of entries) {
    const [name, , group, own] = row;
    if (own === 0) continue;
    const start = name.indexOf(`${group}::`);
    const path = start < 0 ? "" : (name.slice(start + group.length).match(/^(::\w+){0,3}(?=::|<| as |>)/)?.[0] ?? "");
    let [parent, key] = [root, ""];
    for (const part of [group, ...path.split("::").slice(1)]) {
      key += `\n${part}`;
      parent = folders.get(key) ?? add(parent, part, group);
      folders.set(key, parent);
    }
    // A function's literals, and the instances of a generic function, are one tile.
    const namesake = folders.get(`${key}\n\n${name}`);
    if (namesake?.row) {
      namesake.row = [name, row[1], group, namesake.row[3] + own, NaN, null];
    } else {
      const tile = add(parent, name, group, row);
      tile.label = name.replaceAll(`${group}${path}::`, "");
      folders.set(`${key}\n\n${name}`, tile);
    }
  }
}

/** @param {Tile} root */
function nestByRetainer(root) {
  /** @type {Map<number | null, number[]>} */
  const retainedBy = new Map(entries.map(([, , , , , retainer]) => [retainer, []]));
  for (const [index, [, , , , , retainer]] of entries.entries()) retainedBy.get(retainer)?.push(index);
  /** @type {[Tile, number][]} */
  const pending = (retainedBy.get(null) ?? []).map((index) => [root, index]);
  for (const [parent, index] of pending) {
    const [name, , group, own] = entries[index];
    const retained = retainedBy.get(index) ?? [];
    const holder = retained.length > 0 ? add(parent, name, group) : parent;
    if (own > 0) add(holder, name, group, entries[index]);
    for (const next of retained) pending.push([holder, next]);
  }
}

function build() {
  tiles = [];
  zoomed = add(undefined, file, "");
  (element("select").value === "retainer" ? nestByRetainer : nestByNamespace)(zoomed);
  search();
}

function search() {
  const query = element("input").value.trim().toLowerCase();
  let count = 0;
  for (const tile of tiles.toReversed()) {
    const own = tile.row?.[3] ?? 0;
    const isMatch = own > 0 && `${tile.name}\n${tile.group}`.toLowerCase().includes(query);
    count += Number(isMatch);
    tile.size = tile.children.reduce((sum, child) => sum + child.size, own);
    tile.matched = tile.children.reduce((sum, child) => sum + child.matched, isMatch ? own : 0);
    tile.children.sort((a, b) => b.size - a.size);
  }
  element("main").classList.toggle("searching", query !== "");
  element("#found").textContent = query && `${count.toLocaleString("en")} found, ${amount(tiles[0].matched)}`;
  draw();
}

/** @param {number} bytes */
function amount(bytes) {
  return `${bytes.toLocaleString("en")} bytes (${((100 * bytes) / tiles[0].size).toFixed(1)}%)`;
}

/**
 * Fills the box in strips along its shorter side, and ends each strip where its tiles are nearest to squares.
 * @param {Tile} parent @param {Box} box @returns {Generator<[Tile, Box]>}
 */
function* squarify({ children, size }, { x, y, width, height }) {
  const scale = (width * height) / size;
  for (let first = 0, end = 0; first < children.length && children[first].size * scale >= MIN_AREA; first = end) {
    const side = Math.min(width, height);
    let [area, best] = [0, Infinity];
    for (; end < children.length; end++) {
      const [largest, smallest] = [children[first].size * scale, children[end].size * scale];
      const squaredDepth = ((area + smallest) / side) ** 2;
      const worst = Math.max(largest / squaredDepth, squaredDepth / smallest);
      if (worst > best) break;
      [area, best] = [area + smallest, worst];
    }
    const [depth, isColumn] = [area / side, width >= height];
    let along = 0;
    for (const tile of children.slice(first, end)) {
      const length = (tile.size * scale) / depth;
      yield [
        tile,
        isColumn
          ? { x, y: y + along, width: depth, height: length }
          : { x: x + along, y, width: length, height: depth },
      ];
      along += length;
    }
    if (isColumn) [x, width] = [x + depth, width - depth];
    else [y, height] = [y + depth, height - depth];
  }
}

/** @param {Tile} parent @param {Box} outer @param {number} depth @returns {Generator<HTMLElement>} */
function* paint(parent, outer, depth) {
  for (const [tile, { x, y, width, height }] of squarify(parent, outer)) {
    const view = document.createElement("div");
    const hue = [...tile.group].reduce((hash, letter) => (hash * 37 + letter.charCodeAt(0)) % 360, 0);
    const saturation = tile.group.startsWith("(") ? 18 : 60;
    view.style.cssText = `left:${x}px; top:${y}px; width:${width}px; height:${height}px; padding:${width < 24 ? 0 : "1px 4px"};
      background:hsl(${hue} ${saturation}% ${tile.row ? 86 : 70 + 3 * depth}%)`;
    view.classList.toggle("branch", !tile.row);
    view.classList.toggle("unmatched", tile.matched === 0);
    if (width >= 24 && height >= LABEL_HEIGHT - 3) view.textContent = tile.label ?? tile.name;
    if (depth === 0) view.tabIndex = 0;
    const retained = tile.row?.[4] ? `, retains ${amount(tile.row[4])}` : "";
    view.onmouseenter = view.onfocus = () =>
      (element("footer").textContent = `${amount(tile.size)}${retained}: ${tile.name}`);
    view.onclick = () => zoom(tile.row ? parent : tile);
    view.onkeydown = ({ key }) => key === "Enter" && view.click();
    yield view;
    if (depth < MAX_DEPTH && width > 30 && height > 2 * LABEL_HEIGHT) {
      yield* paint(
        tile,
        { x: x + 2, y: y + LABEL_HEIGHT, width: width - 4, height: height - LABEL_HEIGHT - 2 },
        depth + 1,
      );
    }
  }
}

function draw() {
  element("nav").replaceChildren();
  for (let /** @type {Tile | undefined} */ step = zoomed; step; step = step.parent) {
    const tile = step;
    element("nav").prepend(
      Object.assign(document.createElement("button"), { textContent: tile.name, onclick: () => zoom(tile) }),
    );
  }
  const { clientWidth: width, clientHeight: height } = element("main");
  element("main").replaceChildren(...paint(zoomed, { x: 0, y: 0, width, height }, 0));
}

/** @param {Tile} tile */
function zoom(tile) {
  zoomed = tile;
  draw();
}

document.title = element("h1").textContent = file;
element("#totals").textContent = totals;
element("input").oninput = search;
element("select").onchange = build;
addEventListener("resize", draw);
addEventListener("keydown", ({ key }) => key === "Escape" && zoom(zoomed.parent ?? zoomed));
build();
