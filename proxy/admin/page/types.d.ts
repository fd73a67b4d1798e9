// What /calls and /status give.

interface Tokens {
  input: number;
  output: number;
  cached: number;
}

interface Step {
  start_ms: number;
  ms: number;
  wait?: string;
  attempt?: "first" | "retry" | "hedge" | "continuation";
  upstream?: number;
  target?: string;
  moved?: string;
  fix?: string;
  result?: string;
  failed?: boolean;
  model?: string;
  injected?: string;
  means?: string;
  code?: string;
  vendor_request_id?: string;
}

interface Call {
  id: string;
  route: string;
  method: string;
  path: string;
  model: string;
  began_unix_ms: number;
  ms: number;
  steps: Step[];
  warnings: string[];
  first_token_ms?: number;
  shared?: string;
  key_id?: string;
}

interface RunningCall extends Call {
  waits_for: string;
  waited_ms: number;
  silent_ms?: number;
  hanging: boolean;
}

interface EndedCall extends Call {
  status: number;
  client_left: boolean;
  gave_up?: string;
  cut?: string;
  stop_reason?: string;
  tokens?: Tokens;
  wasted_tokens?: Tokens;
  saved_tokens?: Tokens;
  cost?: number;
}

interface Calls {
  under_way: RunningCall[];
  under_way_count: number;
  complete: boolean;
  recent: EndedCall[];
}

interface Model {
  route: string;
  model: string;
  under_way: number;
  hanging: number;
  calls: number;
  failed: number;
  abandoned: number;
  recent_attempts: number;
  recent_failed_attempts: number;
  recent_errors: { error: string; count: number }[];
  replays: number;
  cost?: number;
  tokens: Tokens;
  wasted_tokens: Tokens;
  saved_tokens: Tokens;
}

interface Gate {
  id: string;
  route: string;
  upstream: number;
  model: string;
  down: boolean;
  down_ms?: number;
  out: boolean;
  cooling_down: boolean;
  parked: number;
  paced: number;
  allowances: { of: string; left: number; limit: number }[];
}

interface Bound {
  route: string;
  owner: string;
  caller: string;
  waiting: number;
  reached: boolean;
  starts_anew_unix_ms?: number;
  limits: { of: string; spent: number; limit: number }[];
}

interface Route {
  name: string;
  vendor: string;
  base_url: string;
  in_flight: number;
  queued: number;
  upstreams: { target: string; url: string; model: string }[];
  rules: { match: string; keys: { key: string; value: string; line: number }[] }[];
}

interface Status {
  version: string;
  ready: boolean;
  store_up: boolean;
  memory_bytes: number;
  memory_limit_bytes: number;
  policy_errors: string[];
  routes: Route[];
  models: Model[];
  gates: Gate[];
  bounds: Bound[];
}

/** What an element may hold. Text stays text, and what is false or absent is left out. */
type Content = Node | string | false | undefined | Content[];
