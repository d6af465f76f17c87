// Shows the SVG that Python draws, and reports clicks. drawing.py describes the data-* attributes.

const read = (element, key) => JSON.parse(element.dataset[key]);

// The row and column under the pointer, and the place of that cell on the screen.
function cellAt(grid, event) {
  const box = grid.getBoundingClientRect();
  const [rows, columns] = read(grid, "grid");
  const [height, width] = [box.height / rows.length, box.width / columns.length];
  const clamp = (k, names) => Math.max(0, Math.min(names.length - 1, Math.floor(k)));
  const row = clamp((event.clientY - box.top) / height, rows);
  const column = clamp((event.clientX - box.left) / width, columns);
  const place = new DOMRect(box.left + column * width, box.top + row * height, width, height);
  return { index: [row, column], words: `${rows[row]} → ${columns[column]}`, place };
}

// Slow work is asked for a piece at a time, after each picture, so that a click never waits for all of it.
function initialize({ model }) {
  model.on("change:ticket", () => {
    const ticket = model.get("ticket");
    setTimeout(() => ticket === model.get("ticket") && model.send({ ticket }), 30);
  });
}

function render({ model, el }) {
  el.classList.add("causalmask");
  const [note, picture, cursor, tip] = ["note", "picture", "cursor", "tip"].map((name) =>
    el.appendChild(Object.assign(document.createElement("div"), { className: `causalmask-${name}` })),
  );

  function draw() {
    picture.innerHTML = model.get("svg"); // Python has escaped every name in it
  }

  function tell() {
    note.textContent = model.get("error") ? `⚠ ${model.get("error")}` : model.get("hint");
    note.role = model.get("error") ? "alert" : "status";
  }

  function point(event) {
    const near = (key) => (event.type === "mouseleave" ? null : event.target.closest(`[data-${key}]`));
    const [grid, tipped, focus] = ["grid", "tip", "focus"].map(near);
    const cell = grid && cellAt(grid, event);
    const frame = el.getBoundingClientRect();
    const move = (element, x, y) => Object.assign(element.style, { left: `${x - frame.left}px`, top: `${y - frame.top}px` });
    tip.textContent = cell?.words ?? (tipped ? read(tipped, "tip") : "");
    move(tip, Math.max(frame.left, Math.min(event.clientX + 12, frame.right - tip.offsetWidth)), event.clientY - 34);
    cursor.hidden = !cell;
    if (cell) {
      move(cursor, cell.place.x, cell.place.y);
      Object.assign(cursor.style, { width: `${cell.place.width}px`, height: `${cell.place.height}px` });
    }
    for (const part of picture.querySelectorAll("[data-keys]")) {
      part.classList.toggle("causalmask-dim", !!focus && !read(part, "keys").includes(read(focus, "focus")));
    }
  }

  // A "click" would be lost if the picture were redrawn between press and release.
  picture.addEventListener("mousedown", (event) => {
    const target = event.target.closest("[data-click]");
    if (!target || event.button) return;
    model.send({ click: [...read(target, "click"), ...(target.dataset.grid ? cellAt(target, event).index : [])] });
  });
  picture.addEventListener("mousemove", point);
  picture.addEventListener("mouseleave", point);
  model.on("change:svg", draw);
  model.on("change:error change:hint", tell);
  cursor.hidden = true;
  draw();
  tell();
}

export default { initialize, render };
