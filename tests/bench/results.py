"""The results as Markdown tables and an SVG chart."""

from dataclasses import dataclass
from html import escape
from math import ceil, floor, log2
from statistics import geometric_mean


@dataclass
class Row:
    name: str
    weft: float
    peers: dict[str, float]
    memory: float | None

    def ratio(self, peer: str | None = None) -> float:
        """A peer's time over weft's; by default that of the fastest peer."""
        return (self.peers[peer] if peer else min(self.peers.values())) / self.weft


Tables = dict[str, list[Row]]


def all_rows(tables: Tables) -> list[Row]:
    return [row for rows in tables.values() for row in rows]


def microseconds(seconds: float | None) -> str:
    return f"{seconds * 1e6:,.0f}" if seconds else ""


def every_time(row: Row) -> str:
    times = {"weft": row.weft, **row.peers}
    listing = ", ".join(f"{name} {microseconds(seconds)}" for name, seconds in times.items())
    return f"{row.name}: {listing} us"


def table(title: str, rows: list[Row]) -> str:
    """weft beside the fastest peer. The pace of memory is shown if every row has one."""
    lines = [
        [title, "Fastest peer", "Its time, µs", "weft, µs", "Peer / weft", "Read, write, µs"],
        ["---", "---", "---:", "---:", "---:", "---:"],
    ]
    for row in rows:
        peer = min(row.peers, key=row.ratio)
        times = microseconds(row.peers[peer]), microseconds(row.weft)
        lines.append([row.name, peer, *times, f"{row.ratio():.2f}", microseconds(row.memory)])
    mean = geometric_mean(row.ratio() for row in rows)
    lines.append(["Geometric mean", "", "", "", f"**{mean:.2f}**", ""])
    columns = slice(None if all(row.memory for row in rows) else -1)
    return "\n".join(f"| {' | '.join(cells[columns])} |" for cells in lines)


def summary(rows: list[Row], peers: list[str]) -> str:
    lines = ["| Time over weft's | Workloads | Geometric mean | Lowest |", "|---|---:|---:|---:|"]
    for peer in [*peers, None]:
        if ratios := [row.ratio(peer) for row in rows if not peer or peer in row.peers]:
            figures = f"{len(ratios)} | {geometric_mean(ratios):.2f} | {min(ratios):.2f}"
            lines.append(f"| {peer or 'The fastest peer'} | {figures} |")
    return "\n".join(lines)


def losses(rows: list[Row]) -> str:
    behind = sorted((row for row in rows if row.ratio() < 1), key=Row.ratio)
    if not behind:
        closest = min(rows, key=Row.ratio)
        return f"weft is behind on none, and closest on {closest.name} ({closest.ratio():.2f}x)."
    names = "; ".join(f"{row.name} ({row.ratio():.2f}x)" for row in behind)
    return f"weft is behind on {len(behind)} of {len(rows)}: {names}."


def markdown(tables: Tables, peers: list[str]) -> str:
    parts = [table(title, rows) for title, rows in tables.items()]
    return "\n\n".join([*parts, summary(all_rows(tables), peers), losses(all_rows(tables))])


def chart(tables: Tables) -> str:
    """A bar for each workload, from 1x on a logarithmic axis, so that losses point left."""
    left, width, top, pitch = 360, 400, 56, 22
    lines: list[str | Row] = []
    for title, rows in tables.items():
        lines += [title, *rows]
    powers = [log2(row.ratio()) for row in all_rows(tables)]
    low, high = min(floor(min(powers)), 0), max(ceil(max(powers)), 1)
    bottom = top + pitch * len(lines)

    def x(power: float) -> float:
        return round(left + width * (power - low) / (high - low), 1)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + width + 60}"'
        f' height="{bottom + 12}" font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="12" y="22" font-size="15">The fastest peer\'s time over weft\'s</text>',
    ]
    for tick in range(low, high + 1):
        colour = "#ddd" if tick else "#555"
        parts.append(f'<path d="M{x(tick)} {top - 4}V{bottom}" stroke="{colour}"/>')
        parts.append(f'<text x="{x(tick)}" y="46" text-anchor="middle">{2.0**tick:g}x</text>')
    for index, row in enumerate(lines):
        y = top + pitch * index
        if isinstance(row, str):
            parts.append(f'<text x="12" y="{y + 13}" font-weight="bold">{escape(row)}</text>')
            continue
        power = log2(row.ratio())
        parts += [
            f'<text x="{left - 10}" y="{y + 13}" text-anchor="end">{escape(row.name)}</text>',
            f'<path d="M{x(0)} {y + 9}H{x(power)}" stroke-width="15"'
            f' stroke="{"#2a6fb0" if power >= 0 else "#c2532d"}"/>',
            f'<text x="{x(max(power, 0)) + 5}" y="{y + 13}">{row.ratio():.2f}x</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
