"""Draw the README's chart, docs/speed.svg, from the table of workloads in docs/performance.md."""

import re
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"
LEFT, ROW, UNIT, LONGEST = 110, 26, 44, 12
# The name, and the command's ratio if it takes part, and the library's.
LINE = re.compile(r"^\| `(\w+)` \| [\d,]+ \|[\d, ]+\|([\d. ]+)\|([\d. ]+)\|", re.MULTILINE)


def bar(row: int, name: str, ratio: float, color: str) -> str:
    y, width = 34 + row * ROW, UNIT * min(ratio, LONGEST)
    end = LEFT + width - 5
    label = f"{ratio:g}×" + " (off the scale)" * (ratio > LONGEST)
    return (
        f'<text x="{LEFT - 8}" y="{y + 14}" text-anchor="end">{name}</text>'
        f'<rect x="{LEFT}" y="{y}" width="{width:.0f}" height="19" fill="{color}"/>'
        f'<text x="{end:.0f}" y="{y + 14}" text-anchor="end" fill="white">{label}</text>'
    )


def main() -> None:
    page = (DOCS / "performance.md").read_text("utf-8")
    table = page.split("## Against tf.data")[1].split("\n## ")[0]
    ratios = {name: float(own.strip() or other) for name, own, other in LINE.findall(table)}
    rows = sorted(ratios.items(), key=lambda row: -row[1])
    bars = [bar(row, name, ratio, "#1f6f8b") for row, (name, ratio) in enumerate(rows)]
    width, height = LEFT + UNIT * LONGEST + 16, 44 + (len(rows) + 1) * ROW
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        ' font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LEFT}" y="20">Records a second, as a multiple of tuned tf.data</text>',
        *bars,
        bar(len(rows), "tf.data", 1, "#777777"),
        "</svg>",
    ]
    (DOCS / "speed.svg").write_text("\n".join(lines) + "\n", "utf-8")


if __name__ == "__main__":
    main()
