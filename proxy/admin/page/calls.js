// The tables of calls, and their timelines.

import { badge, duration, element, figure, money, note, table } from "./elements.js";

/** @type {Record<string, string>} */
const AWAITED = {
  request_body: "the client's request body",
  store: "the key store",
  response: "the vendor's response",
  first_content: "the first token",
  rest_of_response: "the rest of the response",
  stream: "the stream's next event",
  client: "the client to read",
  tunnel: "the WebSocket to close",
  backoff: "its backoff",
  retry_after: "the vendor's Retry-After",
  retry_after_cap: "the capped Retry-After",
  fallback: "a fallback",
  cooldown: "a cool-down after a 429",
  circuit_open: "the breaker's next probe",
  queue: "a place under max_in_flight",
  duplicate: "the call that it duplicates",
  outage: "the outage to end",
  rate_limited: "room under the rate limit",
  memory: "room under limits.memory",
  credential: "a credential from its source",
  spend_limit: "room under a bound on spending",
};

/** @type {Record<string, string | undefined>} */
const CLIENTS_STEPS = { request_body: "client sending", client: "client reading" };

/** @type {(step: Step) => string} */
function kindOf(step) {
  if (step.wait) return CLIENTS_STEPS[step.wait] ? "client" : "wait";
  if (step.failed) return "bad";
  return step.result === "under_way" || step.result === "cancelled" ? step.result : "good";
}

/** @type {(step: Step) => string} */
const labelOf = (step) =>
  `${CLIENTS_STEPS[step.wait ?? ""] ?? step.wait ?? step.result?.replace("under_way", "sent")} ${duration(step.ms)}`;

/** @type {(step: Step) => string} */
function storyOf(step) {
  if (step.wait) return CLIENTS_STEPS[step.wait] ? labelOf(step) : `waited ${duration(step.ms)} (${step.wait})`;
  const place = [step.target && `at ${step.target}`, step.model, step.moved && `(moved: ${step.moved})`];
  const parts = [step.attempt === "hedge" && "hedge", labelOf(step), step.code ?? step.means, ...place];
  if (step.fix) parts.push(`(see ${step.fix})`);
  return [...parts, step.vendor_request_id, step.injected && "(injected)"].filter(Boolean).join(" ").trim();
}

/** @type {(call: Call) => Content} */
function timeline(call) {
  /** @type {(classes: string, start: number, length: number, label: string) => HTMLElement} */
  const bar = (classes, start, length, label) => {
    const made = element("span", `bar ${classes}`, element("i", "", label));
    made.title = label;
    made.style.left = `${(100 * start) / Math.max(call.ms, 1)}%`;
    made.style.width = `${(100 * length) / Math.max(call.ms, 1)}%`;
    return made;
  };
  const bars = call.steps.map((step) =>
    bar(kindOf(step) + (step.attempt === "hedge" ? " hedge" : ""), step.start_ms, step.ms, labelOf(step)),
  );
  const story = call.steps.map(storyOf);
  if (call.first_token_ms !== undefined) story.push(`first token at ${duration(call.first_token_ms)}`);
  if (story.length + call.warnings.length === 0) return false;
  return [
    bars.length > 0 && element("div", "timeline", bars),
    note([story.join(", "), ...call.warnings].filter(Boolean).join("; ")),
  ];
}

/** @type {(call: Call) => Content} */
const nameOf = (call) => [
  element("b", "", call.route || "(no route)", " ", call.model),
  note(`${call.method} ${call.path}`),
  note(call.id, call.key_id && ` key ${call.key_id}`),
];

/** @type {(call: RunningCall) => Content} */
const waitOf = (call) => [
  call.hanging && badge("bad", `silent for ${duration(call.silent_ms ?? 0)}`),
  element("span", "", AWAITED[call.waits_for] ?? call.waits_for),
  note(`for ${duration(call.waits_for === "stream" ? (call.silent_ms ?? call.waited_ms) : call.waited_ms)}`),
];

/** @type {(call: EndedCall) => Content} */
const resultOf = (call) => [
  call.status !== 499 && badge(call.status < 400 && !call.cut ? "good" : "bad", String(call.status)),
  call.client_left && badge("wait", "client left"),
  call.gave_up && badge("bad", call.gave_up),
  call.cut && badge("bad", `cut: ${call.cut}`),
  call.shared && badge("info", call.shared),
];

/** @type {(tokens: Tokens) => string} */
const tokensOf = (tokens) => `${figure(tokens.input)} in, ${figure(tokens.output)} out`;

/** @type {(spender: {tokens?: Tokens, wasted_tokens?: Tokens, saved_tokens?: Tokens, cost?: number}) => Content} */
export function costOf({ tokens, wasted_tokens, saved_tokens, cost }) {
  /** @type {(some: Tokens | undefined) => number} */
  const sum = (some) => (some ? some.input + some.output : 0);
  return [
    tokens && sum(tokens) > 0 && tokensOf(tokens),
    tokens && tokens.cached > 0 && note(`${figure(tokens.cached)} cached`),
    sum(wasted_tokens) > 0 && note(`${figure(sum(wasted_tokens))} wasted`),
    sum(saved_tokens) > 0 && note(`${figure(sum(saved_tokens))} saved`),
    cost !== undefined && note(`cost ${money(cost)}`),
  ];
}

/** @type {(calls: RunningCall[]) => HTMLElement} */
export const runningTable = (calls) =>
  table(calls, "None.", [
    ["Call", "name", nameOf],
    ["Age", "figure", (call) => duration(call.ms)],
    ["Waits for", "", waitOf],
    ["So far", "story", timeline],
  ]);

/** @type {(calls: EndedCall[], ifEmpty: string) => HTMLElement} */
export const endedTable = (calls, ifEmpty) =>
  table(calls, ifEmpty, [
    ["Call", "name", nameOf],
    ["Began", "figure", (call) => new Date(call.began_unix_ms).toLocaleTimeString("en-GB")],
    ["Result", "", resultOf],
    ["Took", "figure", (call) => duration(call.ms)],
    ["Tokens", "figure", costOf],
    ["Where the time went", "story", timeline],
  ]);
