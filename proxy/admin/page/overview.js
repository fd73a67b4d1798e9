// The bounds, the models, the gates and the routes.

import { costOf } from "./calls.js";
import { badge, duration, element, figure, meter, money, note, table } from "./elements.js";

/** @type {(model: Model) => number} */
const failingShare = (model) => model.recent_failed_attempts / Math.max(model.recent_attempts, 1);

/** @type {(model: Model) => boolean} */
export const modelIsTroubled = (model) => model.recent_failed_attempts + model.hanging > 0;

/** @type {(gate: Gate) => boolean} */
export const gateIsTroubled = (gate) => gate.down || gate.out || gate.cooling_down || gate.parked + gate.paced > 0;

/** @type {(row: Model | Gate) => Content} */
const nameOf = (row) => element("b", "", row.route || "(no route)", " ", row.model || "(no model)");

/** @type {(model: Model) => Content} */
function attemptsOf(model) {
  if (model.recent_attempts === 0) return false;
  const share = failingShare(model);
  const failed = `${figure(model.recent_failed_attempts)} of ${figure(model.recent_attempts)} failed`;
  const errors = model.recent_errors.slice(0, 3).map(({ error, count }) => note(`${figure(count)} × ${error}`));
  return [badge(share >= 0.5 ? "bad" : share > 0 ? "wait" : "good", failed), errors];
}

/** @type {(model: Model) => Content} */
const callsOf = (model) => [
  figure(model.calls),
  model.failed > 0 && note(`${figure(model.failed)} failed`),
  model.abandoned > 0 && note(`${figure(model.abandoned)} left by the client`),
  model.replays > 0 && note(`${figure(model.replays)} replayed`),
];

/** @type {(models: Model[], ifEmpty: string) => HTMLElement} */
export function modelTable(models, ifEmpty) {
  const worstFirst = [...models].sort((a, b) => b.hanging - a.hanging || failingShare(b) - failingShare(a));
  return table(worstFirst, ifEmpty, [
    ["Model", "name", nameOf],
    ["Attempts", "", attemptsOf],
    ["Under way", "", (model) => [`${model.under_way} `, model.hanging > 0 && badge("bad", `${model.hanging} silent`)]],
    ["Calls", "figure", callsOf],
    ["Tokens", "figure", costOf],
  ]);
}

/** @type {(gate: Gate) => Content} */
const stateOf = (gate) => [
  gate.down && badge("bad", gate.down_ms === undefined ? "breaker open" : `outage for ${duration(gate.down_ms)}`),
  gate.cooling_down && badge("wait", "cooling down"),
  gate.out && badge("bad", "out: no quota, or key refused"),
  !gate.down && !gate.out && !gate.cooling_down && badge("good", "passing"),
];

/** @type {(gate: Gate) => Content} */
const allowanceOf = (gate) =>
  gate.allowances.map(({ of, left, limit }) =>
    element("div", "", meter(left / limit), ` ${figure(left)} of ${figure(limit)} ${of}`),
  );

/** @type {(gates: Gate[], routes: Route[]) => HTMLElement} */
export function gateTable(gates, routes) {
  /** @type {(gate: Gate) => string | undefined} */
  const targetOf = (gate) => routes.find(({ name }) => name === gate.route)?.upstreams[gate.upstream]?.target;
  const keyOf = (/** @type {Gate} */ gate) => [!gateIsTroubled(gate), gate.route, gate.model, gate.id].join(" ");
  const inOrder = [...gates].sort((a, b) => keyOf(a).localeCompare(keyOf(b)));
  return table(inOrder, "None.", [
    ["Gate", "name", (gate) => [nameOf(gate), note([targetOf(gate), gate.id].filter(Boolean).join(", "))]],
    ["State", "", stateOf],
    ["Waiting", "", (gate) => [gate.parked > 0 && badge("wait", `${gate.parked} parked`), pacedOf(gate)]],
    ["Allowance left", "story", allowanceOf],
  ]);
}

/** @type {(gate: Gate) => Content} */
const pacedOf = (gate) => gate.paced > 0 && badge("wait", `${gate.paced} paced`);

/** @type {(bound: Bound) => boolean} */
export const boundIsTroubled = (bound) => bound.reached || bound.waiting > 0;

/** @type {(bound: Bound) => Content} */
const spentOf = (bound) =>
  bound.limits.map(({ of, spent, limit }) => {
    const text = of === "cost" ? `cost ${money(spent)} of ${money(limit)}` : `${figure(spent)} of ${figure(limit)} ${of}`;
    return element("div", "", meter(limit > 0 ? spent / limit : 1), " ", text);
  });

/** @type {(bound: Bound) => Content} */
const standingOf = (bound) => [
  bound.reached ? badge("bad", "reached: calls get 402") : badge("good", "open"),
  bound.waiting > 0 && badge("wait", `${bound.waiting} waiting`),
  bound.starts_anew_unix_ms !== undefined && note(`starts anew ${new Date(bound.starts_anew_unix_ms).toLocaleString("en-GB")}`),
];

/** @type {(bounds: Bound[]) => HTMLElement} */
export const boundTable = (bounds) =>
  table(bounds, "None.", [
    ["Bound", "name", (bound) => [element("b", "", bound.owner), bound.caller && note(`caller ${bound.caller}`)]],
    ["State", "", standingOf],
    ["Spent", "story", spentOf],
  ]);

/** @type {(rule: Route["rules"][0]) => Content} */
function ruleOf(rule) {
  const rows = rule.keys.map(({ key, value, line }) => {
    const cells = [key, value, line ? `line ${line}` : "built in"].map((text) => element("td", "", text));
    return element("tr", line ? "" : "quiet", cells);
  });
  return element("details", "", element("summary", "", rule.match || "Policy"), element("table", "", rows));
}

/** @type {(route: Route) => HTMLElement} */
export const routeCard = (route) =>
  element(
    "article",
    "",
    element("h3", "", route.name, " ", note(route.vendor)),
    element("code", "", route.base_url),
    route.upstreams.map(({ target, url, model }) => element("p", "", target ? `${target}: ` : "to ", url, " ", model)),
    route.rules.map(ruleOf),
  );
