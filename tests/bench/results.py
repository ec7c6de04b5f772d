"""The results as a Markdown table and an SVG chart."""

from dataclasses import dataclass
from html import escape
from math import ceil, floor, log2


@dataclass
class Row:
    name: str
    weft: float
    peers: dict[str, float]
    memory: float | None

    def ratio(self, peer: str | None = None) -> float:
        """A peer's time over weft's; by default that of the fastest peer."""
        return (self.peers[peer] if peer else min(self.peers.values())) / self.weft


def table_line(cells: list[str]) -> str:
    return f"| {cells[0]:<50} | " + " | ".join(f"{cell:>13}" for cell in cells[1:]) + " |"


def table_head(peers: list[str]) -> str:
    titles = ["Microseconds", "weft", *peers, "Read, write", "Best / weft"]
    return table_line(titles) + "\n" + table_line(["---"] + ["---:"] * (len(titles) - 1))


def table_row(row: Row, peers: list[str]) -> str:
    times = [row.weft, *(row.peers.get(peer) for peer in peers), row.memory]
    cells = [f"{seconds * 1e6:,.0f}" if seconds else "" for seconds in times]
    return table_line([row.name, *cells, f"{row.ratio():.2f}"])


def chart(rows: list[Row]) -> str:
    """A bar for each workload, from 1x on a logarithmic axis, so that losses point left."""
    left, width, top, pitch = 360, 400, 56, 22
    powers = [log2(row.ratio()) for row in rows]
    low, high = min(floor(min(powers)), 0), max(ceil(max(powers)), 1)
    bottom = top + pitch * len(rows)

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
    for index, (row, power) in enumerate(zip(rows, powers, strict=True)):
        y = top + pitch * index
        parts += [
            f'<text x="{left - 10}" y="{y + 13}" text-anchor="end">{escape(row.name)}</text>',
            f'<path d="M{x(0)} {y + 9}H{x(power)}" stroke-width="15"'
            f' stroke="{"#2a6fb0" if power >= 0 else "#c2532d"}"/>',
            f'<text x="{x(max(power, 0)) + 5}" y="{y + 13}">{row.ratio():.2f}x</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
