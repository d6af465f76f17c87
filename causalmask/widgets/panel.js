// Shows the frame that Python sends, and reports what the reader does. drawing.py describes the data-* attributes.

const read = (element, key) => JSON.parse(element.dataset[key]);
const make = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));

// The row and column under the pointer, and the place of that cell on the screen.
function cellAt(grid, { clientX, clientY }) {
  const box = grid.firstChild.getBoundingClientRect();
  const [rows, columns, notes] = read(grid, "grid");
  const [height, width] = [box.height / rows.length, box.width / columns.length];
  const clamp = (k, names) => Math.max(0, Math.min(names.length - 1, Math.floor(k)));
  const index = [clamp((clientY - box.top) / height, rows), clamp((clientX - box.left) / width, columns)];
  const words = `${rows[index[0]]} → ${columns[index[1]]}${notes[index] ? `: ${notes[index]}` : ""}`;
  return { index, words, place: new DOMRect(box.left + index[1] * width, box.top + index[0] * height, width, height) };
}

function build(parent, { kind, label, options }, send, kernel) {
  if (kind === "break") return make(parent, "hr");
  if (kind === "button") return make(parent, "button", { textContent: label, onclick: () => send(label, 0) });
  if (kind === "interrupt") return make(parent, "button", { textContent: label, onclick: () => kernel?.interrupt() });
  const holder = make(parent, "label", { textContent: label });
  const look = { switch: { type: "checkbox" }, slider: { type: "range", max: options.length - 1 } }[kind];
  const input = make(holder, look ? "input" : "select", { ariaLabel: label, ...look });
  if (kind === "menu") options.forEach((words, k) => input.add(new Option(words, k)));
  if (kind === "slider") make(holder, "output");
  input.oninput = () => send(label, Number(kind === "switch" ? input.checked : input.value), kind === "slider");
  return input;
}

function render({ model, el }) {
  el.classList.add("causalmask");
  const [controls, note, picture, cursor, tip] = ["controls", "note", "picture", "cursor", "tip"].map((name) =>
    make(el, "div", { className: `causalmask-${name}` }),
  );
  // JupyterLab would take a control's plain keys, such as the arrows, for its own shortcuts.
  controls.onkeydown = (event) => event.shiftKey || event.ctrlKey || event.metaKey || event.stopPropagation();
  let inputs, layout, pointer, held, timer;
  let asked = -Infinity; // when the message was sent that Python has yet to answer

  // Of a drag, only the latest place waits its turn, so no queue of stale work builds up.
  function send(control, place, dragged) {
    if (dragged && performance.now() - asked < 10000 && (held?.[0] ?? control) === control) {
      held = [control, place];
      return;
    }
    if (held && held[0] !== control) model.send({ control: held[0], place: held[1] });
    [held, asked] = [null, performance.now()];
    model.send({ control, place });
  }

  function draw() {
    const frame = model.get("frame");
    if (frame.svg !== picture.shown) picture.innerHTML = picture.shown = frame.svg; // Python has escaped every name
    tell();
    point(pointer);
    asked = -Infinity;
    if (held) return send(...held);
    const wanted = JSON.stringify(frame.controls.map(({ kind, label, options }) => [kind, label, options]));
    if (wanted !== layout) {
      controls.replaceChildren();
      inputs = frame.controls.map((control) => build(controls, control, send, model.widget_manager?.kernel));
      layout = wanted;
    }
    frame.controls.forEach(({ kind, place, words, enabled }, k) => {
      Object.assign(inputs[k], { value: place, checked: !!place, disabled: !enabled });
      if (kind === "slider") inputs[k].nextSibling.value = words;
    });
    // Slow work is asked for a piece at a time, after each picture, so that a click never waits for all of it.
    clearTimeout(timer);
    if (frame.pending) timer = setTimeout(() => model.send({ ticket: frame.number }), 30);
  }

  function tell() {
    note.textContent = model.get("error") ? `⚠ ${model.get("error")}` : model.get("frame").hint;
    note.role = model.get("error") ? "alert" : "status";
  }

  function point(event) {
    pointer = event;
    const under = event && document.elementFromPoint(event.clientX, event.clientY);
    const [grid, tipped, focus] = ["grid", "tip", "focus"].map((key) => under?.closest(`[data-${key}]`));
    const [cell, origin] = [grid && cellAt(grid, event), el.getBoundingClientRect()];
    tip.textContent = cell?.words ?? (tipped ? read(tipped, "tip") : "");
    const { x, y, width, height } = cell?.place ?? origin;
    cursor.style.cssText = `left:${x - origin.x}px; top:${y - origin.y}px; width:${width}px; height:${height}px`;
    cursor.hidden = !cell;
    for (const part of picture.querySelectorAll("[data-keys]")) {
      part.classList.toggle("causalmask-dim", !!focus && !read(part, "keys").includes(read(focus, "focus")));
    }
  }

  // A "click" would be lost if the picture were redrawn between press and release. A double click counts once.
  picture.onmousedown = (event) => {
    const target = event.target.closest("[data-click]");
    if (!target || event.button || event.detail > 1) return;
    model.send({ click: [...read(target, "click"), ...(target.dataset.grid ? cellAt(target, event).index : [])] });
  };
  picture.onmousemove = point;
  picture.onmouseleave = () => point(null);
  model.on("change:frame", draw);
  model.on("change:error", tell);
  draw();
}

export default { render };
