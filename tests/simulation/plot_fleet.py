"""Usage: plot_fleet SIMULATOR SVG_FILE. Prints the simulator's results as a table, and draws the vendor's load."""

import json
import subprocess
import sys
from pathlib import Path

COLOURS = ["#d1495b", "#00798c", "#30336b", "#edae49"]
WIDTH, HEIGHT, SECONDS = 400, 170, 180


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
    for run, colour in zip(runs, COLOURS, strict=True):
        points = " ".join(
            f"{at * step:.0f},{HEIGHT * (1 - load / most):.0f}" for at, load in enumerate(run["load"][:SECONDS])
        )
        parts.append(f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="1.4"/>')
    return f'<g transform="translate({left} {top})">{"".join(parts)}</g>\n'


def main(simulator: str, svg_file: str) -> None:
    scenarios: dict[str, list[dict]] = {}
    print("| Scenario | Who retries | Success | Requests per call | 429s | Peak load | Recovery |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for run in map(json.loads, subprocess.check_output([simulator]).splitlines()):
        scenarios.setdefault(run["scenario"], []).append(run)
        print(
            "| {scenario} | {contender} | {success:.1%} | {requests_per_call:.2f} | "
            "{rate_limited:,} | {peak_load}× | {recovery} s |".format(**run)
        )

    svg = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 940 520" font-family="sans-serif" font-size="12">\n'
    svg += '<rect width="940" height="520" fill="#fff"/>' + text(
        50, 22, "Requests at the vendor, over its usual load. The trouble is shaded."
    )
    for index, (name, runs) in enumerate(scenarios.items()):
        svg += panel(name, runs, 50 + index % 2 * 460, 85 + index // 2 * 225)
    for index, (run, colour) in enumerate(zip(runs, COLOURS, strict=True)):
        svg += text(50 + index * 170, 44, "■ " + run["contender"], f'fill="{colour}" font-weight="bold"')
    Path(svg_file).write_text(svg + "</svg>\n")


main(*sys.argv[1:])
