// Polls /status and /calls, and keeps the filter in the page's address, so that a view can be shared.

import { endedTable, runningTable } from "./calls.js";
import { badge, element, figure } from "./elements.js";
import { gateIsTroubled, gateTable, modelIsTroubled, modelTable, routeCard } from "./overview.js";

const POLL_MS = 1000;
const LONGEST_POLL_MS = 5000;

const byId = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
const field = (/** @type {string} */ name) => /** @type {HTMLInputElement} */ (document.getElementsByName(name)[0]);
const currentFilter = () => new URLSearchParams(location.search);

/** @type {Map<string, string>} */
const shown = new Map();

/**
 * Leaves alone what has not changed, so that an open list or a selection stays.
 * @type {(place: HTMLElement, name: string, facts: unknown, draw: () => Node[]) => void}
 */
function show(place, name, facts, draw) {
  const text = JSON.stringify(facts);
  if (shown.get(name) !== text) place.replaceChildren(...draw());
  shown.set(name, text);
}

/** @type {<Rows>(id: string, rows: Rows, draw: (rows: Rows) => HTMLElement) => void} */
const showTable = (id, rows, draw) => show(byId(id), id, rows, () => [draw(rows)]);

/** @type {(name: string, values: string[]) => void} */
function offer(name, values) {
  const chosen = currentFilter().get(name) ?? "";
  const all = [...new Set(["", chosen, ...values])].sort();
  show(field(name), name, all, () => all.map((value) => new Option(value || "all", value, false, value === chosen)));
}

/** @type {(status: Status) => void} */
function showHealth(status) {
  const megabytes = (/** @type {number} */ bytes) => figure(Math.round(bytes / 2 ** 20));
  const health = [
    status.ready ? badge("good", "ready") : badge("bad", "shutting down"),
    status.store_up ? badge("good", "store up") : badge("bad", "store down"),
    status.routes.map((route) => route.queued > 0 && badge("wait", `${route.name}: ${route.queued} queued`)),
    `${megabytes(status.memory_bytes)} of ${megabytes(status.memory_limit_bytes)} MiB, version ${status.version}`,
  ];
  byId("health").replaceChildren(element("span", "", health));
  const intro = "The policy file has errors, so the one before it is still in force:";
  warn(status.policy_errors.length > 0 ? [intro, ...status.policy_errors].join("\n") : "");
}

/** @type {(text: string) => void} */
function warn(text) {
  byId("trouble").textContent = text;
  byId("trouble").hidden = !text;
}

/** @type {(status: Status, calls: Calls) => void} */
function showAll(status, calls) {
  const { route, model, trouble } = Object.fromEntries(currentFilter());
  const isNamed = (/** @type {Model | Gate} */ row) => (!route || row.route === route) && (!model || row.model === model);
  const models = status.models.filter((row) => isNamed(row) && (!trouble || modelIsTroubled(row)));
  const gates = status.gates.filter((row) => isNamed(row) && (!trouble || gateIsTroubled(row)));
  const routes = status.routes.filter((each) => !route || each.name === route);
  const policies = routes.map((each) => [each.name, each.upstreams, each.rules]);

  showHealth(status);
  offer("route", status.routes.map((each) => each.name));
  offer("model", status.models.map((each) => each.model));
  showTable("models", models, modelTable);
  showTable("gates", gates, (rows) => gateTable(rows, routes));
  showTable("under-way", calls.under_way, runningTable);
  showTable("recent", calls.recent, endedTable);
  show(byId("routes"), "routes", policies, () => routes.map(routeCard));
  const count = `${figure(calls.under_way_count)}, the oldest first`;
  byId("under-way-count").textContent = calls.complete ? count : `${count}; a worker is too busy to list its own`;
}

/** @type {(path: string) => Promise<any>} */
async function fetchJson(path) {
  const response = await fetch(path, { signal: AbortSignal.timeout(LONGEST_POLL_MS) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function refresh() {
  const query = location.search;
  try {
    const [status, calls] = await Promise.all([fetchJson("status"), fetchJson(`calls${query}`)]);
    if (query === location.search) showAll(status, calls);
  } catch (error) {
    warn(`Backstop does not answer, so what follows is out of date. ${error}`);
  }
}

function takeFilter() {
  const entries = new FormData(/** @type {HTMLFormElement} */ (field("id").form));
  const query = new URLSearchParams([...entries].filter(([, value]) => value).map(([name, value]) => [name, `${value}`]));
  history.replaceState(null, "", `?${query}`);
  refresh();
}

async function poll() {
  const isSelecting = getSelection()?.isCollapsed === false;
  if (!document.hidden && !byId("paused").checked && !isSelecting) await refresh();
  setTimeout(poll, POLL_MS);
}

field("id").value = currentFilter().get("id") ?? "";
field("trouble").checked = currentFilter().has("trouble");
byId("filter").addEventListener("input", takeFilter);
byId("filter").addEventListener("submit", (event) => event.preventDefault());
poll();
