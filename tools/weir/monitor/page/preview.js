
// The form for POST /preview.

const STEP_TONES = { wrote: "good", refused: "bad", discarded: "warn" };

// The changes are joined as text, as JavaScript's numbers would lose digits.
function composeRequest() {
  const lines = byId("changes").value.split("\n");
  lines.forEach((line, index) => {
    try {
      if (line.trim()) JSON.parse(line);
    } catch (error) {
      throw new Error(`Line ${index + 1} of the changes is not JSON: ${error.message}`);
    }
  });
  const stages = ["processors", "destination"]
    .filter((name) => byId(name).value.trim())
    .map((name) => `, "${name}": ${JSON.stringify(byId(name).value)}`);
  return `{"changes": [${lines.filter((line) => line.trim()).join(",")}]${stages.join("")}}`;
}

function parseExactly(line) {
  return JSON.parse(line, (key, value, context) =>
    typeof value === "number" && JSON.rawJSON && String(value) !== context.source ? JSON.rawJSON(context.source) : value);
}

function renderStep({ number, stage, step, lane, record, action, error }) {
  if (step === undefined) {
    const place = error.line ? `line ${error.line}, column ${error.column}` : null;
    return element("li", "", element("p", "row", element("span", "tag bad", "error"), element("span", "note", place)), ...renderCause(error));
  }
  const heading = element("p", "row",
    element("span", "note", `#${number}`),
    element("b", "clip", stage),
    element("span", `tag ${STEP_TONES[step] ?? "note"}`, step),
    element("span", "note clip", [record.op, record.table, lane && `to lane ${lane}`].filter(Boolean).join(" ")));
  const detail = element("p", "text code", action === undefined ? JSON.stringify(record.row) : `would ${action}`);
  return element("li", "", heading, detail, ...(error ? renderCause(error) : []));
}

async function fetchSteps() {
  const reply = await ask("preview", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: composeRequest(),
    timeout: 15000,
  });
  const text = await reply.text();
  if (reply.headers.get("Content-Type") !== "application/x-ndjson") throw new Error(text.trim());
  return text.split("\n").filter(Boolean).map(parseExactly);
}

byId("try").addEventListener("submit", async (event) => {
  event.preventDefault();
  byId("preview").disabled = true;
  byId("steps").replaceChildren();
  const steps = await fetchSteps().catch(({ message }) => [{ error: { message } }]);
  byId("steps").append(...steps.map(renderStep));
  byId("preview").disabled = false;
});
