#pragma once

#include <string_view>

namespace backstop {

inline constexpr std::string_view status_style = R"css(
:root { color-scheme: light dark; --page: #fff; --ink: #1c2330; --quiet: #66707f; --line: #e2e6ec;
        --good: #c4ecd0; --bad: #f9c9c6; --wait: #fce7b2; --stream: #cbe2fb; }
@media (prefers-color-scheme: dark) {
  :root { --page: #14181f; --ink: #e5e9f0; --quiet: #98a2b3; --line: #2b323e;
          --good: #1d5633; --bad: #792a27; --wait: #66511a; --stream: #214872; }
}
body { font: 14px/1.45 system-ui, sans-serif; max-width: 1280px; margin: 0 auto; padding: 8px 24px 32px;
       background: var(--page); color: var(--ink); }
header { display: flex; flex-wrap: wrap; align-items: baseline; justify-content: space-between; }
h1 { font-size: 22px; margin: 12px 0 0; }
h2 { font-size: 16px; margin: 20px 0 8px; }
h3 { font-size: 15px; margin: 0; }
a { color: inherit; margin-left: 10px; }
small, th, .quiet { color: var(--quiet); font-weight: normal; }
pre { padding: 12px; border-radius: 6px; white-space: pre-wrap; }
ul { list-style: none; margin: 8px 0; padding: 0; }
li, article p { margin: 4px 0; }
summary { cursor: pointer; }
table { width: 100%; border-collapse: collapse; }
th { text-align: left; }
details td { font-size: 12px; padding-right: 8px; }
.routes { display: grid; gap: 12px; align-items: start; grid-template-columns: repeat(auto-fit, minmax(320px, 1fr)); }
article { border: 1px solid var(--line); border-radius: 8px; padding: 12px 14px; overflow-wrap: anywhere; }
.calls td, .calls th { padding: 7px 14px 7px 0; border-bottom: 1px solid var(--line); vertical-align: top; }
.call { overflow-wrap: anywhere; }
.took { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }
.why { width: 48%; }
.badge { border-radius: 4px; padding: 1px 6px; font-size: 12px; white-space: nowrap; }
.timeline { position: relative; height: 20px; margin-right: 5px; }
.timeline.hedged { height: 42px; }
.bar { position: absolute; height: 20px; min-width: 5px; border-radius: 3px; container-type: inline-size;
       box-shadow: 0 0 0 1px var(--page); overflow: hidden; }
.bar.bad, .bar.good { z-index: 1; }
.bar.hedge { top: 22px; }
.bar i { font: 11px/20px system-ui, sans-serif; padding: 0 5px; white-space: nowrap; display: block; }
@container (max-width: 56px) { .bar i { display: none; } }
.good { background: var(--good); }
.bad { background: var(--bad); }
.wait { background: var(--wait); }
.stream { background: var(--stream); }
.cancelled { background: var(--line); }
:target { outline: 2px solid var(--quiet); }
)css";

}  // namespace backstop
