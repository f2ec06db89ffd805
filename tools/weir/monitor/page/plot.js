
// Lines over time. weir keeps no history, so a plot starts when the page is opened.

const PLOT = { height: 160, left: 52, right: 6, top: 8, bottom: 20, rules: 4 };
const SPANS = [20, 40, 60, 120, 240, 600];
const HISTORY_SECONDS = SPANS.at(-1);

// The least round step of which PLOT.rules reach `highest`.
function chooseStep(highest) {
  const power = 10 ** Math.floor(Math.log10(highest / PLOT.rules));
  return [1, 2, 2.5, 5, 10].map((factor) => factor * power).find((step) => step * PLOT.rules >= highest * 0.9999);
}

// Runs of [time, value], so that a time with no answer is a gap in the line.
function findRuns(samples, read) {
  const runs = [[]];
  for (const sample of samples) {
    const value = read(sample);
    if (value === undefined) runs.push([]);
    else runs.at(-1).push([sample.time, value]);
  }
  return runs.filter((run) => run.length > 0);
}

function drawPlot(holder, samples, { measure, colors, spell, least, whenEmpty }) {
  const lines = [...colors]
    .map(([id, color]) => ({ id, color, runs: findRuns(samples, (sample) => sample[measure].get(id)) }))
    .filter((line) => line.runs.length > 0);
  const now = samples.at(-1).time;
  const span = SPANS.find((each) => each >= now - samples[0].time) ?? HISTORY_SECONDS;
  const step = chooseStep(Math.max(least, ...lines.flatMap((line) => line.runs.flat().map(([, value]) => value))));
  const right = holder.clientWidth - PLOT.right, bottom = PLOT.height - PLOT.bottom;
  const x = (time) => (right - ((now - time) / span) * (right - PLOT.left)).toFixed(1);
  const y = (value) => (bottom - (value / (step * PLOT.rules)) * (bottom - PLOT.top)).toFixed(1);
  const picture = shape("svg", { role: "img", "aria-label": `${measure} over the last ${spellSeconds(span)}` });

  for (let i = 0; i <= PLOT.rules; i++) {
    const level = y(step * i), ago = (span * i) / PLOT.rules;
    const anchor = i === 0 ? "end" : i === PLOT.rules ? "start" : "middle";
    picture.append(
      shape("line", { class: "rule", x1: PLOT.left, x2: right, y1: level, y2: level }),
      shape("text", { x: PLOT.left - 8, y: level, dy: 4, "text-anchor": "end" }, i === 0 ? "0" : spell(step * i)),
      shape("text", { x: x(now - ago), y: PLOT.height - 3, "text-anchor": anchor }, i === 0 ? "now" : `−${spellSeconds(ago)}`));
  }
  for (const { color, runs } of lines) {
    for (const run of runs) {
      const points = run.map(([time, value]) => `${x(time)},${y(value)}`).join(" ");
      picture.append(paint(shape("g", {},
        shape("polygon", { class: "area", points: `${x(run[0][0])},${bottom} ${points} ${x(run.at(-1)[0])},${bottom}` }),
        shape("polyline", { class: "trace", points })), color));
    }
  }

  const legend = lines.map(({ id, color, runs }) =>
    paint(element("li", "", id, " ", element("b", "", spell(runs.at(-1).at(-1)[1]))), color));
  holder.replaceChildren(picture, legend.length > 0 ? element("ul", "legend", ...legend) : element("p", "legend note", whenEmpty));
}
