"""Printing the paper with the Chromium that is installed."""

import os
import shutil
import subprocess
import tempfile
from io import BytesIO
from pathlib import Path
from typing import Any

from pypdf import PdfReader, PdfWriter
from pypdf.generic import Fit

from shortcut.book.site.pdf import paper

BROWSER_VARIABLE = "SHORTCUT_CHROMIUM"
BROWSERS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "microsoft-edge",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
OPTIONS = (
    "--headless",
    "--disable-gpu",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-pdf-header-footer",
    "--disable-pdf-tagging",
    "--virtual-time-budget=120000",  # holds the print back until MathJax has nothing left to do
)


def find_chromium() -> str:
    """The browser's program. If there is none, the error says what to install."""
    chosen = os.getenv(BROWSER_VARIABLE)
    for name in [chosen] if chosen else BROWSERS:
        if program := shutil.which(name):
            return program
    raise ValueError(
        "The PDF needs Chromium or Chrome. Install one (`apt install chromium`, `brew install --cask chromium`), "
        f"or set {BROWSER_VARIABLE} to the path of its program."
    )


def make_pdf(browser: str, html: Path, pages: dict[str, str]) -> bytes:
    """Print the book in `html` as a paper. `pages` are as `Project.pages` gives them."""
    document, headings = paper.compose(html, pages)
    # Chromium cannot put page numbers in the contents, so a draft finds them.
    draft = _print(browser, document, html)
    places = {name.lstrip("/"): place for name, place in draft.named_destinations.items()}
    indices = {name: draft.get_destination_page_number(place) or 0 for name, place in places.items()}
    for number in document.select(".contents .page"):
        number.string = str(indices[number.parent["href"][1:]] + 1)
    pdf = PdfWriter(_print(browser, document, html), incremental=True)
    # Chromium's own bookmarks repeat the words of a heading that starts a page.
    chapter: Any = None
    for heading in headings:
        name = heading["id"]
        if name in places:
            parent = None if heading.name == "h1" else chapter
            title = " ".join(heading.text.split())
            fit = Fit.xyz(top=places[name].top)
            mark = pdf.add_outline_item(title=title, page_number=indices[name], parent=parent, fit=fit, is_open=False)
            chapter = parent or mark
    content = BytesIO()
    pdf.write(content)
    return content.getvalue()


def _print(browser: str, document: object, html: Path) -> PdfReader:
    # A browser that is installed as a snap cannot see the system's temporary folder.
    with tempfile.TemporaryDirectory(dir=html.parent, prefix=".printing-") as folder:
        page = Path(folder, "paper.html")
        page.write_text(f"<!DOCTYPE html>{document}", "utf-8")
        printed = page.with_suffix(".pdf")
        command = [browser, *OPTIONS, f"--user-data-dir={folder}/profile", f"--print-to-pdf={printed}"]
        if os.geteuid() == 0:
            command.append("--no-sandbox")  # as root it will not start otherwise
        try:
            complaint = subprocess.run([*command, page.as_uri()], capture_output=True, text=True, timeout=600).stderr
        except subprocess.TimeoutExpired:
            complaint = "it did not finish in 10 minutes"
        if not printed.is_file():
            raise OSError(f"{browser} wrote no PDF: {complaint.strip()[-300:]}")
        return PdfReader(printed)
