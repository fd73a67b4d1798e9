// Polls /status and /calls, and keeps the filter in the page's address, so that a view can be shared.

import { endedTable, runningTable } from "./calls.js";
import { badge, element, figure } from "./elements.js";
import { boundIsTroubled, boundTable, gateIsTroubled, gateTable, modelIsTroubled, modelTable, routeCard } from "./overview.js";

const POLL_MS = 1000;
const LONGEST_POLL_MS = 5000;
const MOST_BOUNDS = 10;

const byId = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
const field = (/** @type {string} */ name) => /** @type {HTMLInputElement} */ (document.getElementsByName(name)[0]);
const currentFilter = () => new URLSearchParams(location.search);
const wantsOnlyTrouble = () => !["0", "false"].includes(currentFilter().get("trouble")?.toLowerCase() ?? "0");

/** @type {Map<string, string>} */
const shown = new Map();

/**
 * Leaves alone what has not changed, so that an open list stays, and what holds a selection, so that it can be copied.
 * @type {(place: HTMLElement, name: string, facts: unknown, draw: () => Node[]) => void}
 */
function show(place, name, facts, draw) {
  const text = JSON.stringify(facts);
  const selection = getSelection();
  const isStale = shown.get(name) !== text;
  const isFrozen = isStale && shown.has(name) && selection?.isCollapsed === false && selection.containsNode(place, true);
  place.classList.toggle("frozen", isFrozen);
  if (!isStale || isFrozen) return;
  place.replaceChildren(...draw());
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
  if (byId("trouble").textContent !== text) byId("trouble").textContent = text;
  byId("trouble").hidden = !text;
}

/** @type {(status: Status) => void} */
function showOverview(status) {
  const { route, model } = Object.fromEntries(currentFilter());
  const all = !wantsOnlyTrouble();
  const isNamed = (/** @type {Model | Gate} */ row) => (!route || row.route === route) && (!model || row.model === model);
  const models = status.models.filter((row) => isNamed(row) && (all || modelIsTroubled(row)));
  const gates = status.gates.filter((row) => isNamed(row) && (all || gateIsTroubled(row)));
  const bounds = status.bounds.filter((row) => (!route || !row.route || row.route === route) && (all || boundIsTroubled(row)));
  const routes = status.routes.filter((each) => !route || each.name === route);
  const policies = routes.map((each) => [each.name, each.upstreams, each.rules]);
  const noModel = status.models.length > 0 ? "None matches the filter." : "None. Point an SDK's base_url at one of the routes below.";

  offer("route", status.routes.map((each) => each.name));
  offer("model", status.models.map((each) => each.model));
  byId("spending").hidden = bounds.length === 0;
  showTable("bounds", bounds.slice(0, MOST_BOUNDS), boundTable);
  show(byId("models"), "models", [models, noModel], () => [modelTable(models, noModel)]);
  showTable("gates", gates, (rows) => gateTable(rows, routes));
  show(byId("routes"), "routes", policies, () => routes.map(routeCard));
}

/** @type {(calls: Calls) => void} */
function showCalls(calls) {
  const isSearch = Boolean(currentFilter().get("id")?.trim());
  const isLost = isSearch && calls.under_way.length === 0;
  const noCall = isLost ? "No call that is still in memory has this id. The log has a line for every call: search it for the id." : "None.";
  document.body.classList.toggle("searching", isSearch);
  byId("running").hidden = isLost;
  showTable("under-way", calls.under_way, runningTable);
  show(byId("recent"), "recent", [calls.recent, noCall], () => [endedTable(calls.recent, noCall)]);

  const [listed, count] = [calls.under_way.length, calls.under_way_count];
  const notes = [
    listed < count ? `only ${listed} of ${figure(count)} are listed: filter to see the rest` : figure(count),
    "the longest silent first, then the oldest",
    !calls.complete && "a worker is too busy to list its own",
  ];
  byId("under-way-count").textContent = notes.filter(Boolean).join("; ");
}

/** @type {(path: string) => Promise<any>} */
async function fetchJson(path) {
  const response = await fetch(path, { signal: AbortSignal.timeout(LONGEST_POLL_MS) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** @type {(withTables: boolean) => Promise<void>} */
async function refresh(withTables) {
  const query = location.search;
  try {
    const [status, calls] = await Promise.all([fetchJson("status"), fetchJson(`calls${query}`)]);
    showHealth(status);
    if (!withTables || query !== location.search) return;
    showOverview(status);
    showCalls(calls);
  } catch (error) {
    byId("health").replaceChildren(element("span", "", badge("bad", "no response")));
    warn(`Backstop does not respond, so this page is out of date. ${error}`);
  }
}

function takeFilter() {
  const entries = new FormData(/** @type {HTMLFormElement} */ (field("id").form));
  const query = new URLSearchParams([...entries].filter(([, value]) => value).map(([name, value]) => [name, `${value}`]));
  history.replaceState(null, "", `?${query}`);
  refresh(true);
}

async function poll() {
  if (!document.hidden) await refresh(!byId("paused").checked);
  setTimeout(poll, POLL_MS);
}

field("id").value = currentFilter().get("id") ?? "";
field("waits_for").value = currentFilter().get("waits_for") ?? "";
field("trouble").checked = wantsOnlyTrouble();
byId("filter").addEventListener("input", takeFilter);
byId("filter").addEventListener("submit", (event) => event.preventDefault());
poll();
