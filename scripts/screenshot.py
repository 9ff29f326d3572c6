#!/usr/bin/env python3
"""Makes the README's pictures from the real binary. Needs tmux.

    cargo build && scripts/screenshot.py [BINARY]
"""

import html
import itertools
import re
import subprocess
import sys
import tempfile
import time
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
COLUMNS, ROWS = 96, 28
W, H, MARGIN = 9, 20, 14
FONTS = "ui-monospace,Menlo,Consolas,'DejaVu Sans Mono','Liberation Mono',monospace"

# By SGR code: a colour, or an empty string for an effect.
Style = dict[int, str]
# Column, width, character and style.
Cell = tuple[int, int, str, Style]


class Picture(NamedTuple):
    file: str
    title: str
    sample: str
    # Texts to wait for, with a key to press between each two.
    steps: tuple[str, ...]


PICTURES = [
    Picture("overview.svg", "the overview of a session", "claude-code-refunds.jsonl", ("tokens now",)),
    Picture("screenshot.svg", "what you saw, beside what the model got", "pi-dropped-failure.jsonl", ("FALSE SUCCESS", "N", "Says")),
]

# Fonts leave gaps between these, so they are drawn: each as a path from its cell's corner, and the path's look.
LINE, BLOCK = 'fill="none" stroke="currentColor"', f"h{W}v{H}h-{W}z"
SHAPES = {
    "─": ("m0 10.5h9", LINE),
    "│": ("m4.5 0v20", LINE),
    "┃": ("m4.5 0v20", f'{LINE} stroke-width="2"'),
    "▌": ("m4.5 0v20", f'{LINE} stroke-width="4"'),
    "┬": ("m0 10.5h9m-4.5 0v9.5", LINE),
    "┴": ("m0 10.5h9m-4.5 0v-10.5", LINE),
    "╭": ("m4.5 20v-5q0-4.5 4.5-4.5", LINE),
    "╮": ("m4.5 20v-5q0-4.5-4.5-4.5", LINE),
    "╰": ("m4.5 0v6q0 4.5 4.5 4.5", LINE),
    "╯": ("m4.5 0v6q0 4.5-4.5 4.5", LINE),
    "╱": ("m0 20l9-20", LINE),
    "━": ("m0 10.5h9", f'{LINE} stroke-width="2"'),
    **{glyph: (f"m0 {H}h{W}v{-H * eighths / 8:g}h-{W}z", "") for eighths, glyph in enumerate("▁▂▃▄▅▆▇█", 1)},
    **{glyph: (f"m0 0{BLOCK}", f'opacity="{shade}"') for glyph, shade in zip("▓▒░▚", (0.8, 0.6, 0.4, 0.9))},
}


def capture(binary: Path, picture: Picture) -> str:
    """The screen, with its colours."""
    with tempfile.TemporaryDirectory() as home:
        def tmux(*arguments: object) -> str:
            command = ["tmux", "-u", "-f", "/dev/null", "-S", f"{home}/socket", *map(str, arguments)]
            return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout

        def wait_for(text: str) -> None:
            for _ in range(200):
                if text in tmux("capture-pane", "-p"):
                    return
                time.sleep(0.1)
            sys.exit(f"the screen never showed {text!r}")

        environment = [f"HOME={home}", "TERM=xterm-256color", "COLORTERM=truecolor", "LANG=C.UTF-8", "TZ=UTC"]
        sample = ROOT / "sample-sessions" / picture.sample
        tmux("new-session", "-d", "-x", COLUMNS, "-y", ROWS, "env", "-i", *environment, binary, "--theme", "dark", sample)
        try:
            for text, key in itertools.zip_longest(picture.steps[::2], picture.steps[1::2]):
                wait_for(text)
                if key:
                    tmux("send-keys", key)
            return tmux("capture-pane", "-p", "-e", "-N")
        finally:
            tmux("kill-session")


def restyle(style: Style, codes: list[int]) -> None:
    while codes:
        code = codes.pop(0)
        if code in (38, 48):
            style[code] = "#" + bytes(codes[1:4]).hex()
            del codes[:4]
        elif code == 0:
            style.clear()
        elif code in (1, 3):
            style[code] = ""
        else:
            style.pop({22: 1, 23: 3, 39: 38, 49: 48}.get(code, code), None)


def cells(screen: str) -> Iterator[list[Cell]]:
    """The characters of each line."""
    style: Style = {}
    for line in screen.splitlines():
        row: list[Cell] = []
        column = 0
        for codes, character in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
            if character:
                width = 2 if unicodedata.east_asian_width(character) in "WF" else 1
                row.append((column, width, character, dict(style)))
                column += width
            else:
                restyle(style, [int(code or 0) for code in codes.split(";")])
        yield row


def draw(row: list[Cell], y: int, ground: str) -> Iterator[str]:
    """Every character is placed by itself, so that the columns hold in any font."""
    for colour, group in itertools.groupby(row, lambda cell: cell[3].get(48, ground)):
        run = list(group)
        if colour != ground:
            yield f'<path d="M{run[0][0] * W} {y}h{sum(cell[1] for cell in run) * W}v{H}H{run[0][0] * W}z" fill="{colour}"/>'
    inked = (cell for cell in row if cell[2] != " ")
    for (shape, style), group in itertools.groupby(inked, lambda cell: (SHAPES.get(cell[2]), cell[3])):
        run, colour = list(group), style[38]
        if shape:
            path = "".join(f"M{cell[0] * W} {y}{shape[0]}" for cell in run)
            yield f'<g color="{colour}" fill="{colour}"><path d="{path}" {shape[1]}/></g>'
        else:
            centres = " ".join(f"{(column + width / 2) * W:g}" for column, width, _, _ in run)
            font = ' font-weight="bold"' * (1 in style) + ' font-style="italic"' * (3 in style)
            text = html.escape("".join(cell[2] for cell in run))
            yield f'<text x="{centres}" y="{y + 15}" fill="{colour}"{font}>{text}</text>'


def save(binary: Path, picture: Picture) -> None:
    rows = list(cells(capture(binary, picture)))
    ground, width, height = rows[0][0][3][48], COLUMNS * W + 2 * MARGIN, ROWS * H + 2 * MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">',
        f"<title>sightline: {picture.title}</title>",
        f'<rect width="{width}" height="{height}" rx="10" fill="{ground}"/>',
        f'<g transform="translate({MARGIN} {MARGIN})" font-family="{FONTS}" font-size="15" text-anchor="middle">',
        *(part for index, row in enumerate(rows) for part in draw(row, index * H, ground)),
        "</g></svg>\n",
    ]
    (ROOT / "docs" / picture.file).write_text("\n".join(parts), encoding="utf-8")


def main() -> None:
    binary = Path(sys.argv[1] if len(sys.argv) > 1 else ROOT / "target/debug/sightline").resolve()
    if not binary.is_file():
        sys.exit(f"{binary}: no such file; run cargo build first")
    for picture in PICTURES:
        save(binary, picture)


if __name__ == "__main__":
    main()
