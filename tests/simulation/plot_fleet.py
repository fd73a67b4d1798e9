"""Usage: plot_fleet FOLDER SVG_FILE. Prints the results of the folder's simulators, and draws the vendor's load."""

import json
import statistics
import subprocess
import sys
from pathlib import Path

COLOURS = {"SDKs": "#d1495b", "Backstop": "#00798c"}
DRAWN = ["Outage, 10 calls/s each", "Outage, 0.1 calls/s each", "Limit in 10 s windows", "Limit as a token bucket"]
WIDTH, HEIGHT, SECONDS = 400, 170, 270

DELAY = {"Mean delay": "{mean_delay:.1f} s", "p99 delay": "{p99_delay:.0f} s"}
FLEET_COLUMNS = {
    "Success": "{success:.1%}",
    "Requests per call": "{requests_per_call:.2f}",
    "429s": "{rate_limited:,}",
    "Peak load": "{peak_load:.2f}×",
    "Recovery": "{recovery} s",
    **DELAY,
}
BATCH_COLUMNS = {
    "Failed": "{failed:,}",
    "429s": "{rate_limited:,}",
    "In the first second": "{at_start:,}",
    "Limit used": "{limit_used:.0%}",
    **DELAY,
}
POOL_COLUMNS = {
    "Failed": "{failed:,}",
    "Limits used": "{limits_used:.0%}",
    "Turns that stayed": "{turns_at_home:.0%}",
    "Attempts at the lost member": "{attempts_at_lost:.1%}",
}


def print_table(runs: list[dict], title: str, columns: dict[str, str]) -> None:
    print("| Scenario | Who retries |", " | ".join(columns), "|")
    print("|---|---|" + "--:|" * len(columns))
    for run in runs:
        cells = [title if "Backstop" not in run["retrier"] else "", "{retrier}", *columns.values()]
        print("|", " | ".join(cells).format(**run), "|")
    print()


def print_random_vendors(runs: list[dict]) -> None:
    print("| The vendor's limit | Seeds | Median | Under 0.9 | Worst | Seeds that lost more calls |")
    print("|---|--:|--:|--:|--:|--:|")
    for limit in sorted({run["limit"] for run in runs}):
        rows = [run for run in runs if run["limit"] == limit]
        speeds = [run["speed"] for run in rows]
        slow, lossy = sum(speed < 0.9 for speed in speeds), sum(run["lost"][1] > run["lost"][0] for run in rows)
        print(f"| {limit} | {len(rows)} | {statistics.median(speeds):.2f} | {slow} | {min(speeds):.2f} | {lossy} |")
    print("\nThe worst:", min(runs, key=lambda run: run["speed"]))
    for counted in ("lost", "requests"):
        print(
            f"All {counted}, direct and through Backstop:", [sum(run[counted][side] for run in runs) for side in (0, 1)]
        )


def results_of(simulator: Path) -> list[dict]:
    return [json.loads(line) for line in subprocess.check_output([simulator]).splitlines()]


def text(x: float, y: float, words: object, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{words}</text>'


def panel(name: str, runs: list[dict], left: int, top: int) -> str:
    most = int(max(run["peak_load"] for run in runs) // 4 + 1) * 4
    step = WIDTH / SECONDS
    parts = [
        text(0, -8, name, 'font-weight="bold"'),
        f'<rect x="{30 * step:.0f}" width="{60 * step:.0f}" height="{HEIGHT}" fill="#f0f0f0"/>',
    ]
    for level in range(0, most + 1, most // 4):
        y = HEIGHT * (1 - level / most)
        parts += [f'<path d="M0 {y:.0f}H{WIDTH}" stroke="#ddd"/>', text(-6, y + 4, f"{level}×", 'text-anchor="end"')]
    parts += [
        text(second * step, HEIGHT + 16, f"{second} s", 'text-anchor="middle"') for second in range(0, SECONDS + 1, 30)
    ]
    for run in runs:
        points = " ".join(
            f"{at * step:.0f},{HEIGHT * (1 - load / most):.0f}" for at, load in enumerate(run["load"][: SECONDS - 10])
        )
        parts.append(f'<polyline points="{points}" fill="none" stroke="{COLOURS[run["retrier"]]}" stroke-width="1.4"/>')
    return f'<g transform="translate({left} {top})">{"".join(parts)}</g>\n'


def main(folder: str, svg_file: str) -> None:
    runs = results_of(Path(folder, "simulate_fleet"))
    fleets = [run for run in runs if "load" in run]
    print_table([run for run in runs if "limited" in run], "{scenario}; {limited}", BATCH_COLUMNS)
    print_table([run for run in runs if "turns_at_home" in run], "{scenario}", POOL_COLUMNS)
    print_table(fleets, "{scenario}", FLEET_COLUMNS)
    print_random_vendors(results_of(Path(folder, "simulate_vendors")))

    svg = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 940 520" font-family="sans-serif" font-size="12">\n'
    svg += '<rect width="940" height="520" fill="#fff"/>' + text(
        50, 22, "Requests at the vendor, over its usual load. The trouble is shaded."
    )
    for index, name in enumerate(DRAWN):
        drawn = [run for run in fleets if run["scenario"] == name and run["retrier"] in COLOURS]
        svg += panel(name, drawn, 50 + index % 2 * 460, 85 + index // 2 * 225)
    for index, (retrier, colour) in enumerate(COLOURS.items()):
        svg += text(50 + index * 100, 44, "■ " + retrier, f'fill="{colour}" font-weight="bold"')
    Path(svg_file).write_text(svg + "</svg>\n")


main(*sys.argv[1:])
