
// Asks weir once a second, and shows what it says.

const INTERVAL = 1000;
// Counts move a batch at a time, so a rate is taken over this many samples.
const RATE_SAMPLES = 3;
const MAX_COPIES = 100;

// `edges` is null until they are fetched, and again whenever another run may have taken over.
const view = { edges: null, status: null, samples: [], colors: new Map(), updateGraph: null, timer: 0 };

class Refusal extends Error {
  constructor(status, text) {
    super(text);
    this.status = status;
  }
}

async function getJson(path) {
  const reply = await ask(path);
  if (!reply.ok) throw new Refusal(reply.status, (await reply.text()).trim());
  return reply.json();
}

function addSample(stages) {
  const time = performance.now() / 1000;
  const recent = view.samples.slice(-RATE_SAMPLES);
  const before = recent.slice(recent.findLastIndex((sample) => sample.counts.size === 0) + 1)[0];
  const sample = { time, counts: new Map(), rates: new Map(), lags: new Map() };

  for (const { id, records, lag_seconds: lag } of stages) {
    sample.counts.set(id, records);
    if (lag !== undefined) sample.lags.set(id, lag);
    if (records >= before?.counts.get(id)) sample.rates.set(id, (records - before.counts.get(id)) / (time - before.time));
  }
  view.samples = [...view.samples.filter((each) => time - each.time <= HISTORY_SECONDS), sample];
}

function showState(word, tone, explanation) {
  byId("state").textContent = word;
  byId("state").className = `pill ${tone}`;
  byId("banner").textContent = explanation ?? "";
  byId("banner").hidden = !explanation;
}

function showOutcome({ outcome, problem }) {
  const [word] = outcome.split(":");
  if (problem) showState("unhealthy", "bad", `Unhealthy: ${problem}`);
  else if (word === "retrying") showState(word, "warn", `Retrying${outcome.slice(word.length)}`);
  else showState(word, word === "running" ? "good" : "warn");
}

function describeSource(status) {
  if (status.lag_messages !== undefined) return [["Behind the source", spellShort(status.lag_messages), "messages"]];
  if (status.lag_bytes === undefined) return [];
  const kept = status.retained_bytes === undefined ? "of its log" : `it keeps ${spellBytes(status.retained_bytes)} of log`;
  return [["Behind the source", spellBytes(status.lag_bytes), kept]];
}

function showTiles(status, { rates, lags }) {
  const flow = (title, role) => {
    const stages = status.stages.filter((stage) => stage.role === role);
    const sum = (read) => stages.reduce((total, stage) => total + read(stage), 0);
    const rate = sum((stage) => rates.get(stage.id));
    return [title, Number.isNaN(rate) ? "–" : `${spellShort(rate)}/s`, spellCount(sum((stage) => stage.records), "record")];
  };
  const [slowest] = [...lags].sort((a, b) => b[1] - a[1]);
  const tiles = [
    flow("Read", "origin"),
    flow("Committed", "destination"),
    ["Lag", slowest ? spellSeconds(slowest[1]) : "–", !slowest ? "not known" : slowest[1] > 0 ? `at ${slowest[0]}` : "caught up"],
    ...describeSource(status),
    ["Error records", spellWhole(status.errors), `in this run, with ${spellCount(status.restarts ?? 0, "restart")}`, status.errors > 0 ? "bad" : ""],
  ];
  fill(byId("tiles"), tiles, ([title, figure, note, tone = ""]) =>
    element("div", "card", element("p", "note", title), element("p", `figure ${tone}`, figure), element("p", "note clip", note)));
}

function renderCopy({ table, state, rows, estimated_rows: estimate }) {
  const isMeasured = state !== "copying" || estimate >= rows;
  const level = element("div", isMeasured ? "" : "unmeasured");
  const words = {
    waiting: estimate ? `waiting · about ${spellShort(estimate)} rows` : "waiting",
    copying: isMeasured ? `${spellWhole(rows)} of about ${spellShort(estimate)} rows` : `${spellCount(rows, "row")} so far`,
    done: `done · ${spellCount(rows, "row")}`,
  };

  level.style.width = `${state === "waiting" ? 0 : state === "copying" && isMeasured ? (100 * rows) / estimate : 100}%`;
  return element("li", state,
    element("p", "row", element("span", "clip", table), element("span", "end note", words[state])),
    element("div", "bar", level));
}

function showCopies(copies = []) {
  const inState = (state) => copies.filter((copy) => copy.state === state);
  const ordered = ["copying", "waiting", "done"].flatMap(inState);
  byId("copies-summary").textContent = copies.length > 0 ? `${inState("done").length} of ${spellCount(copies.length, "table")} read` : "";
  fill(byId("copies"), ordered.slice(0, MAX_COPIES), renderCopy);
}

function renderError(error) {
  const table = [error.schema, error.table].filter(Boolean).join(".");
  const time = element("span", "end note", new Date(error.time).toLocaleTimeString([], { hourCycle: "h23" }));
  time.title = error.time;
  return element("li", "",
    element("p", "row", element("span", "tag bad", error.code), element("b", "clip", error.stage),
      element("span", "note clip", [error.op, table].filter(Boolean).join(" ")), time),
    ...renderCause(error));
}

function showErrors({ stored, recent }) {
  byId("errors-summary").textContent = stored > 0 ? `${spellWhole(stored)} in the store; weir errors list shows their rows` : "";
  fill(byId("errors"), recent, renderError);
}

function showStatus() {
  const { status, samples, colors } = view;

  view.updateGraph ??= drawGraph(byId("graph"), status.stages, view.edges, colors);
  view.updateGraph(status.stages, samples.at(-1).rates);
  showTiles(status, samples.at(-1));
  drawPlot(byId("rates"), samples, { measure: "rates", colors, spell: spellShort, least: 4, whenEmpty: "Measuring…" });
  drawPlot(byId("lags"), samples, {
    measure: "lags", colors, spell: spellSeconds, least: 0.02, whenEmpty: "No change with a commit time has been written yet.",
  });
  showCopies(status.copies);
}

async function refresh() {
  const status = await getJson("status");
  const listIds = (each) => JSON.stringify(each?.stages.map((stage) => stage.id));

  addSample(status.stages);
  if (view.edges === null || listIds(status) !== listIds(view.status)) {
    view.edges = (await getJson("graph")).edges;
    view.updateGraph = null;
    view.colors = new Map(status.stages.filter((stage) => stage.role !== "processor").map((stage, i) => [stage.id, i]));
  }
  view.status = status;
  document.title = `${status.pipeline} · weir`;
  byId("name").textContent = status.pipeline;
  byId("login").hidden = true;
  byId("main").hidden = false;
  byId("main").classList.remove("stale");
  showOutcome(status);
  showStatus();
  await getJson("errors").then(showErrors, () => (byId("errors-summary").textContent = "the store cannot be read"));
}

function askForToken() {
  byId("refused").hidden = sessionStorage.getItem(TOKEN_KEY) === null;
  sessionStorage.removeItem(TOKEN_KEY);
  byId("main").hidden = true;
  byId("login").hidden = false;
  byId("token").focus();
  showState("locked", "warn");
}

function showUnreachable(error) {
  const last = view.status ? ` These figures are from ${new Date(view.status.updated).toLocaleTimeString()}.` : "";
  const cause = error instanceof Refusal ? `The server answers ${error.status}: ${error.message}` : "weir does not answer; it may have stopped.";

  addSample([]);
  view.edges = null;
  byId("main").classList.add("stale");
  showState("unreachable", "bad", `${cause}${last} This page keeps trying.`);
}

async function poll() {
  try {
    await refresh();
  } catch (error) {
    if (error.status === 401) return askForToken();
    showUnreachable(error);
  }
  clearTimeout(view.timer);
  view.timer = setTimeout(poll, INTERVAL);
}

byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem(TOKEN_KEY, byId("token").value.trim());
  byId("token").value = "";
  poll();
});

addEventListener("resize", () => {
  view.updateGraph = null;
  if (view.edges !== null && !byId("main").hidden) showStatus();
});

poll();
