
// The pipeline as layers of boxes: left to right if that fits, and else top to bottom.

const BOX = { minWidth: 140, maxWidth: 158, height: 74 };
const ASIDES = ["errors", "discards", "conflicts", "dead_letters"];
const GAP = { minAlong: 80, maxAlong: 130, down: 46, across: 14, wire: 18 };
// No stage's id has a dot.
const ERROR_STORE = ".errors";

// Destinations under `errors` read from the store rather than from a stage.
function withErrorStore(stages, edges) {
  const readers = stages.filter((stage) => stage.role === "errors");
  if (readers.length === 0) return { stages, edges };
  return {
    stages: [{ id: ERROR_STORE }, ...stages].sort((a, b) => (b.role === "origin") - (a.role === "origin")),
    edges: [...edges, ...readers.map((stage) => ({ from: ERROR_STORE, to: stage.id }))],
  };
}

// An edge that skips a layer gets a spot in it too, so that it runs through no box.
function arrange(stages, edges) {
  const layers = [], spots = new Map(), wires = [];
  const add = (spot) => ((layers[spot.depth] ??= []).push(spot), spot);

  for (const stage of stages) {
    const inputs = edges.filter((edge) => edge.to === stage.id);
    const depth = Math.max(-1, ...inputs.map((edge) => spots.get(edge.from).depth)) + 1;
    const spot = add({ stage, depth, parents: [] });
    spots.set(stage.id, spot);
    for (const edge of inputs) {
      const way = [spots.get(edge.from)];
      while (way.at(-1).depth + 1 < depth) way.push(add({ depth: way.at(-1).depth + 1, parents: [way.at(-1)] }));
      spot.parents.push(way.at(-1));
      wires.push({ edge, way: [...way, spot] });
    }
  }
  return { layers, spots, wires };
}

// Centres each layer, with its spots in the order of their parents. Returns the widest's extent.
function spread(layers, thickness) {
  const measure = (spot) => (spot.stage ? thickness : GAP.wire) + GAP.across;
  const pull = (spot) => spot.parents.reduce((sum, parent) => sum + parent.across / spot.parents.length, 0);

  return Math.max(...layers.map((layer) => {
    const extent = layer.reduce((sum, spot) => sum + measure(spot), 0);
    let at = -extent / 2;
    for (const spot of layer.sort((a, b) => pull(a) - pull(b))) {
      spot.across = at + measure(spot) / 2;
      at += measure(spot);
    }
    return extent - GAP.across;
  }));
}

function chooseSizes(layers, room) {
  const count = layers.length, clamp = (low, value, high) => Math.max(low, Math.min(value, high));
  const width = (room - (count - 1) * GAP.minAlong) / count;

  if (width < BOX.minWidth) {
    const most = Math.max(...layers.map((layer) => layer.length));
    const thickness = clamp(BOX.minWidth, (room + GAP.across) / most - GAP.across, BOX.maxWidth + 60);
    return { isUpright: true, length: BOX.height, thickness, gap: GAP.down };
  }
  const length = Math.min(width, BOX.maxWidth);
  const gap = Math.min((room - count * length) / (count - 1), GAP.maxAlong);
  return { isUpright: false, length, thickness: BOX.height, gap };
}

function renderStage(stage, rate) {
  if (stage.id === ERROR_STORE) return [element("p", "id", "error store"), element("p", "note", "error records")];
  const asides = ASIDES.filter((name) => stage[name] > 0);
  const aside = asides.length === 0 ? null : element(
    "span", `end note ${asides[0] === "errors" ? "bad" : "warn"}`,
    spellCount(stage[asides[0]], asides[0].slice(0, -1).replace("_", " ")));

  return [
    element("p", "id clip", stage.id),
    element("p", "row", element("span", "note clip", stage.type), aside),
    element("p", "row", element("span", "count", spellWhole(stage.records)),
      element("span", "end note", rate === undefined ? "" : `${spellShort(rate)}/s`)),
  ];
}

function describeStage(stage) {
  const counts = Object.entries(stage.operations ?? {})
    .concat(ASIDES.map((name) => [name, stage[name]]))
    .filter(([, count]) => count > 0)
    .map(([name, count]) => `${name.replace("_", " ")}: ${spellWhole(count)}`);
  return [stage.id, ...counts, ...(stage.position ? [`at ${stage.position}`] : [])].join("\n");
}

// Returns a function that shows newer counts in what it has drawn.
function drawGraph(holder, ownStages, ownEdges, colors) {
  const { stages, edges } = withErrorStore(ownStages, ownEdges);
  const { layers, spots, wires } = arrange(stages, edges);
  const { isUpright, length, thickness, gap } = chooseSizes(layers, holder.clientWidth);
  const extent = spread(layers, thickness);
  const turn = (along, across) => (isUpright ? [across, along] : [along, across]);
  const start = (spot) => spot.depth * (length + gap);
  const point = (along, across) => turn(along, across + extent / 2);
  const place = (node, [left, top], size) => {
    Object.assign(node.style, { left: `${left}px`, top: `${top}px` });
    if (size) Object.assign(node.style, { width: `${size[0]}px`, height: `${size[1]}px` });
    return node;
  };

  const picture = shape("svg", { "aria-hidden": true });
  const canvas = place(element("div", "canvas", picture), [0, 0], turn(layers.length * (length + gap) - gap, extent));
  for (const wire of wires) {
    const [first, ...rest] = wire.way;
    const curves = rest.map((spot, i) => {
      const middle = start(spot) - gap / 2;
      const curve = `C${point(middle, wire.way[i].across)} ${point(middle, spot.across)} ${point(start(spot), spot.across)}`;
      return spot.stage ? curve : `${curve} L${point(start(spot) + length, spot.across)}`;
    });
    wire.path = shape("path", { class: "wire", d: `M${point(start(first) + length, first.across)} ${curves.join(" ")}` });
    picture.append(wire.path);

    // Lanes that join again have one wire, and share its label.
    const lanes = edges.filter(({ from, to }) => from === wire.edge.from && to === wire.edge.to);
    if (wire.edge.lane === undefined || wire.edge !== lanes[0]) continue;
    const label = element("span", "lane clip", lanes.map((edge) => edge.lane).join(", "));
    if (!isUpright) label.style.maxWidth = `${gap - 4}px`;
    label.title = label.textContent;
    canvas.append(place(label, point(start(rest[0]) - gap / 2, (first.across + rest[0].across) / 2)));
  }
  for (const [id, spot] of spots) {
    spot.box = paint(element("div", "stage", ...(id === ERROR_STORE ? renderStage(spot.stage) : [])), colors.get(id));
    canvas.append(place(spot.box, point(start(spot), spot.across - thickness / 2), turn(length, thickness)));
  }
  holder.replaceChildren(canvas);

  return (newer, rates) => {
    for (const stage of newer) {
      const { box } = spots.get(stage.id);
      box.replaceChildren(...renderStage(stage, rates.get(stage.id)));
      box.title = describeStage(stage);
    }
    // A processor does not count the records that bypass it, so either end may show the flow.
    for (const { edge, path } of wires) {
      path.classList.toggle("flowing", rates.get(edge.to) > 0 || (!edge.lane && rates.get(edge.from) > 0));
    }
  };
}
