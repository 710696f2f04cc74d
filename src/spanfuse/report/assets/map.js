// The interactive map. viewer.py writes what it reads; names only ever reach the page as text.
(() => {
  "use strict";
  const element = (id) => document.getElementById(id);
  const survey = JSON.parse(element("map-data").textContent);
  const canvas = element("map-canvas"), pen = canvas.getContext("2d");
  const MARGIN = { left: 72, right: 16, top: 28, bottom: 96 }, TALLEST = 420, INK = "#1c2630";
  const state = { lower: survey.threshold, upper: survey.threshold };
  let view; // the chosen map and method, at the present size

  const unpacked = (text, Kind) => new Kind(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer);
  const opaque = (hex) => 0xff000000 | parseInt(hex.slice(5) + hex.slice(3, 5) + hex.slice(1, 3), 16);
  const plain = (value) => String(Number(value.toPrecision(10)));
  const withUnit = (name) => (survey.unit ? `${name} (${survey.unit})` : name);
  const percent = (part, whole) => (whole ? ((100 * part) / whole).toFixed(1) : "–");

  function area(value) {
    const digits = !value || value >= 100 ? 0 : value >= 10 ? 1 : value >= 1 ? 2 : 3;
    return `${value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits })} ${survey.areaUnit}`;
  }

  function choose() {
    const map = survey.maps[element("map-choice").selectedIndex], method = element("method-choice").selectedIndex;
    const size = map.shape.map((count, axis) => count * map.step[axis]);
    const room = Math.max(element("map-frame").clientWidth, 280) - MARGIN.left - MARGIN.right;
    const fitting = Math.min(room / size[0], TALLEST / size[1]);
    const largest = Math.min(8 / Math.min(...map.step), 12000 / Math.max(...size), Math.sqrt(5e6 / size[0] / size[1]));
    element("enlarge-label").hidden = largest < 1.3 * fitting;
    const enlarged = element("enlarge").checked && !element("enlarge-label").hidden;
    const scale = enlarged ? largest : fitting, [width, height] = size.map((own) => Math.max(1, own * scale));
    view = {
      map, method, size, scale, width, height,
      density: enlarged ? 1 : 2,
      left: MARGIN.left + Math.max(0, room - width) / 2,
      fullWidth: MARGIN.left + Math.max(room, width) + MARGIN.right,
      cells: unpacked(map.cells, Int32Array),
      xy: unpacked(map.xy, Float64Array),
      label: unpacked(map.label, Int16Array),
      areas: unpacked(map.areas, Float64Array),
      training: unpacked(map.training, Uint8Array),
      heldOut: unpacked(map.heldOut, Uint8Array),
      defects: map.defects.map((ring) => unpacked(ring, Float32Array)),
      values: Float64Array.from(unpacked(map.values[method], Uint16Array), (n) => (n > survey.steps ? NaN : n / survey.steps)),
    };
    view.field = interpolated();
    draw();
  }

  function pointAt(column, row) {
    const [columns, rows] = view.map.shape;
    return column < 0 || row < 0 || column >= columns || row >= rows ? -1 : view.cells[row * columns + column];
  }

  // A value for each pixel: bilinear between the cells that have one, and NaN over those that do not.
  function interpolated() {
    const [columns, rows] = view.map.shape;
    const [width, height] = [view.width, view.height].map((own) => Math.ceil(own * view.density));
    const valueAt = (column, row) => { const point = pointAt(column, row); return point < 0 ? NaN : view.values[point]; };
    const values = new Float64Array(width * height).fill(NaN);
    for (let y = 0; y < height; y++) {
      const up = (1 - (y + 0.5) / height) * rows - 0.5, row = Math.floor(up);
      for (let x = 0; x < width; x++) {
        const along = ((x + 0.5) / width) * columns - 0.5, column = Math.floor(along);
        if (Number.isNaN(valueAt(Math.round(along), Math.round(up)))) continue;
        let total = 0, weights = 0;
        for (let corner = 0; corner < 4; corner++) {
          const c = column + (corner & 1), r = row + (corner >> 1), value = valueAt(c, r);
          const weight = Number.isNaN(value) ? 0 : (1 - Math.abs(along - c)) * (1 - Math.abs(up - r));
          if (weight) { total += weight * value; weights += weight; }
        }
        values[y * width + x] = total / weights - 1e-12;
      }
    }
    return { width, height, values };
  }

  function palette() {
    const [blues, reds] = [survey.colours.blues, survey.colours.reds].map((own) => own.map(opaque));
    const blank = opaque(survey.colours.blank), white = opaque("#ffffff"), { lower, upper } = state;
    const band = (colours, share) => colours[share > 0 ? Math.min(colours.length, Math.ceil(share * colours.length)) - 1 : 0];
    return (value) =>
      value > upper ? band(reds, (value - upper) / (1 - upper)) : value > lower ? white : value <= lower ? band(blues, value / (lower || 1)) : blank;
  }

  function picture(width, height, colourOf) {
    const image = new ImageData(width, height), pixels = new Int32Array(image.data.buffer);
    for (let at = 0; at < pixels.length; at++) pixels[at] = colourOf(at);
    const sheet = Object.assign(document.createElement("canvas"), { width, height });
    sheet.getContext("2d").putImageData(image, 0, 0);
    return sheet;
  }

  function write(text, x, y, align = "center", colour = INK) {
    Object.assign(pen, { textAlign: align, fillStyle: colour });
    pen.fillText(text, x, y);
  }

  function draw() {
    const { left, width, height, fullWidth, density } = view, fullHeight = MARGIN.top + height + MARGIN.bottom;
    Object.assign(canvas, { width: fullWidth * density, height: fullHeight * density });
    canvas.style.width = `${fullWidth}px`;
    pen.scale(density, density);
    Object.assign(pen, { fillStyle: "#fff", font: "600 14px system-ui, sans-serif", textBaseline: "middle" });
    pen.fillRect(0, 0, fullWidth, fullHeight);
    write(`${view.map.name}: ${survey.methods[view.method]}`, left, 12, "left");
    pen.font = "12px system-ui, sans-serif";
    const colour = palette(), line = opaque(survey.colours.line), field = view.field, { values } = field;
    const roomy = view.scale * Math.min(...view.map.step) > 4;
    const crosses = (a, b) => (a > state.upper && b <= state.upper) || (b > state.upper && a <= state.upper);
    const onLine = (at) => ((at + 1) % field.width && crosses(values[at], values[at + 1])) || crosses(values[at], values[at + field.width]);
    pen.drawImage(picture(field.width, field.height, (at) => (roomy && onLine(at) ? line : colour(values[at]))), left, MARGIN.top, width, height);
    drawDefects(roomy);
    drawAxes();
    drawKey(colour, MARGIN.top + height + 54);
    count();
  }

  function drawDefects(roomy) {
    pen.save();
    pen.beginPath();
    pen.rect(view.left, MARGIN.top, view.width, view.height);
    pen.clip();
    Object.assign(pen, { strokeStyle: "#000", lineWidth: roomy ? 1.5 : 0.6 });
    for (const ring of view.defects) {
      pen.beginPath();
      for (let at = 0; at < ring.length; at += 2) pen.lineTo(view.left + ring[at] * view.scale, MARGIN.top + view.height - ring[at + 1] * view.scale);
      pen.stroke();
    }
    pen.fillStyle = "#000";
    if (roomy) for (const point of unpacked(view.map.traced, Int32Array)) {
      const [x, y] = [0, 1].map((axis) => (view.xy[2 * point + axis] - view.map.corner[axis]) * view.scale);
      pen.fillRect(view.left + x - 1, MARGIN.top + view.height - y - 1, 2, 2);
    }
    pen.restore();
  }

  function drawAxes() {
    const { left, width, height, scale } = view, bottom = MARGIN.top + height;
    pen.strokeStyle = "#7b8590";
    pen.strokeRect(left, MARGIN.top, width, height);
    for (const axis of [0, 1]) {
      const start = view.map.corner[axis], wanted = (axis ? 36 : 70) / scale, power = 10 ** Math.floor(Math.log10(wanted));
      const step = power * [1, 2, 5, 10].find((factor) => factor * power >= wanted);
      for (let tick = Math.ceil(start / step); tick * step <= start + view.size[axis]; tick++) {
        const at = (tick * step - start) * scale;
        if (axis) write(plain(tick * step), left - 7, bottom - at, "right");
        else write(plain(tick * step), left + at, bottom + 14);
        pen.fillRect(...(axis ? [left - 4, bottom - at - 0.5, 4, 1] : [left + at - 0.5, bottom, 1, 4]));
      }
    }
    write(withUnit("x"), left + width / 2, bottom + 32);
    pen.save();
    pen.translate(left - Math.min(64, 28 + 7 * String(Math.round(view.map.corner[1] + view.size[1])).length), bottom - height / 2);
    pen.rotate(-Math.PI / 2);
    write(withUnit("y"), 0, 0);
    pen.restore();
  }

  function drawKey(colour, top) {
    const shown = Math.min(view.fullWidth, element("map-frame").clientWidth || view.fullWidth);
    const width = Math.min(260, shown - 150), left = Math.max(12, shown / 2 - width / 2 - 65), beside = left + width + 28;
    pen.drawImage(picture(400, 1, (at) => colour((at + 0.5) / 400)), left, top, width, 10);
    pen.strokeRect(left, top, width, 10);
    const clear = (tick, other) => Math.abs(tick - other) > 0.11;
    const ticks = [state.upper, state.lower, 0, 1].filter((tick, at, all) => all.slice(0, at).every((other) => clear(tick, other)));
    for (const tick of ticks) write(plain(tick), left + tick * width, top + 20);
    write(survey.quantity, left + width / 2, top + 35);
    pen.fillStyle = survey.colours.blank;
    pen.fillRect(beside, top, 18, 10);
    write(survey.grey, beside + 24, top + 5, "left");
    if (view.defects.length) {
      pen.strokeStyle = "#000";
      pen.strokeRect(beside, top + 16, 18, 10);
      if (view.map.traced) write("·", beside + 9, top + 21);
      write("known defect", beside + 24, top + 21, "left");
    }
    if (survey.simulated) write("Simulated data", shown - 4, top + 36, "right", "#b03024");
  }

  function count() {
    const counted = (test) => view.values.reduce((sum, value, point) => sum + test(value, point) * view.areas[point], 0);
    const known = counted((value) => value >= 0), above = counted((value) => value > state.upper);
    const between = counted((value) => value > state.lower) - above, { repair, step } = view.map;
    const bare = view.cells.filter((point) => point < 0).length * step[0] * step[1];
    const texts = {
      "upper-value": plain(state.upper),
      "lower-value": plain(state.lower),
      "area-above": `${area(above)} (${percent(above, known)}\u00a0%)`,
      "area-between": `Between the thresholds: ${area(between)} (${percent(between, known)}\u00a0%)`,
      "area-blank": area(counted((value, point) => !(value >= 0 || view.training[point]))),
      "area-surveyed": `Surveyed: ${area(known)}${bare ? `. Grey with no point: ${area(bare)}` : ""}`,
      "repair-area": repair?.area,
      "repair-range": repair?.range,
    };
    for (const [id, text] of Object.entries(texts)) element(id).textContent = text;
    for (const id of ["upper", "lower"]) element(id).value = state[id];
    element("repair").hidden = !repair;
  }

  function hover(event) {
    const box = canvas.getBoundingClientRect(), tip = element("hover"), frame = element("viewer").getBoundingClientRect();
    const along = (event.clientX - box.left - view.left) / view.width, up = 1 - (event.clientY - box.top - MARGIN.top) / view.height;
    tip.hidden = !(along >= 0 && along < 1 && up >= 0 && up < 1);
    const point = pointAt(Math.floor(along * view.map.shape[0]), Math.floor(up * view.map.shape[1]));
    const value = view.values[point], label = view.map.labels[view.label[point]];
    tip.textContent = [
      point >= 0 && `x ${plain(view.xy[2 * point])}, y ${plain(view.xy[2 * point + 1])} ${survey.unit}`,
      value >= 0 ? `${survey.quantity}: ${value.toFixed(3)}` : view.training[point] ? "Used only for training" : "No reading",
      label && `Labelled ${label}${view.heldOut[point] ? ", held out" : ""}`,
    ].filter(Boolean).join("\n");
    tip.style.left = `${Math.max(0, Math.min(event.clientX - frame.left + 14, frame.width - tip.offsetWidth))}px`;
    tip.style.top = `${event.clientY - frame.top + 18}px`;
  }

  for (const [id, names] of [["map-choice", survey.maps.map((map) => map.name)], ["method-choice", survey.methods]]) {
    element(id).append(...names.map((name) => new Option(name)));
    element(id).parentElement.hidden = names.length < 2;
  }
  element("map-choice").selectedIndex = Math.max(0, survey.maps.findIndex((map) => map.repair)); // not one that is all grey
  for (const id of ["map-choice", "method-choice", "enlarge"]) element(id).addEventListener("change", choose);
  element("upper").addEventListener("input", (event) => {
    state.upper = Number(event.target.value);
    state.lower = Math.min(state.lower, state.upper);
    draw();
  });
  element("lower").addEventListener("input", (event) => {
    state.lower = Number(event.target.value);
    state.upper = Math.max(state.lower, state.upper);
    draw();
  });
  element("save-map").addEventListener("click", () => Object.assign(document.createElement("a"), { href: canvas.toDataURL(), download: "map.png" }).click());
  for (const kind of ["pointermove", "pointerdown"]) canvas.addEventListener(kind, hover);
  canvas.addEventListener("pointerleave", () => (element("hover").hidden = true));
  addEventListener("resize", choose);
  choose();
})();
