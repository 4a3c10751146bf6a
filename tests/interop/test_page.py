"""The page that `feedrace view` writes, as Chromium shows it."""

import base64
import html
import json
import os
import re
from pathlib import Path

import tensorflow as tf
from conftest import Shell

CHROMIUM = (
    "chromium --headless --disable-gpu --disable-quic --no-first-run --disable-sync"
    " --disable-background-networking --disable-component-update --user-data-dir=profile"
    " --allow-file-access-from-files" + (" --no-sandbox" if os.geteuid() == 0 else "")
)
# The page allows no scripts, so another one looks at it through a frame.
PROBE = """<iframe src="page.html" width="1200" onload="
  const all = selector => [...this.contentDocument.querySelectorAll(selector)];
  document.body.textContent = JSON.stringify({
    images: all('img').map(image => [image.naturalWidth, image.naturalHeight]),
    bars: all('.bars i').filter(bar => bar.closest('tr').cells[0].innerText == 'label')
      .map(bar => bar.offsetHeight),
    injected: all('script, marquee, [onerror]').length,
    text: this.contentDocument.body.innerText,
  })"></iframe>"""
MARKUP = '"><marquee><img src=x onerror=1></script>&lt;'


def test_the_page_shows_images_histograms_and_markup_as_text(shell: Shell, tmp_path: Path) -> None:
    pixels = tf.zeros([6, 9, 3], tf.uint8)
    images = [tf.io.encode_png(pixels), tf.io.encode_jpeg(pixels), tf.io.encode_png(pixels[:2])]
    records = [
        {
            MARKUP: {"base64": base64.b64encode(image.numpy()).decode()},
            "label": label,
            "text": MARKUP,
        }
        for image, label in zip(images, [0, 0, 2], strict=True)
    ]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
    (tmp_path / "probe.html").write_text(PROBE)
    shell("feedrace convert in.jsonl -o '<marquee>' && feedrace view '<marquee>' -o page.html")

    dom = shell(f"{CHROMIUM} --dump-dom probe.html 2> chromium.log")
    page = json.loads(html.unescape(re.findall("<body>(.*)</body>", dom, re.DOTALL)[0]))
    assert page["images"] == [[9, 6], [9, 6], [9, 2]]
    assert page["bars"][0] > page["bars"][2] > page["bars"][1] == 0
    assert page["injected"] == 0
    assert "3 Examples" in page["text"] and page["text"].count(MARKUP[1:]) >= 7
