"""The built pages as one document in a paper's order: title, abstract, contents, main text, references, appendices."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from bs4 import BeautifulSoup

API, REFERENCES = "book/guide/api", "book/references"
MANUAL, APPENDIX = "Manual", "Appendi"  # how the captions of those parts of the contents begin
ON_SCREEN_ONLY = (
    ".cell:not(:has(.cell_output)), details.hide, .cell_input, .end-of-results, [data-figure], "
    ".headerlink, .chapter-tools, .toctree-wrapper, p:has(> a[download])"
)
RESOURCES = 'link[rel=stylesheet], script[src*=mathjax], script:-soup-contains("window.MathJax")'


@dataclass
class Paper:
    """A document, which links to each of its `headings`, so that a browser notes where they are printed."""

    document: Any
    headings: list[Any]

    def html(self, page_numbers: Mapping[str, int]) -> str:
        """With these numbers in its contents, by the ids of the headings."""
        for number in self.document.select(".contents .page"):
            number.string = str(page_numbers.get(number.parent["href"][1:], 0))
        return f"<!DOCTYPE html>{self.document}"


def compose(html: Path, pages: Sequence[str], captions: Mapping[str, str]) -> Paper:
    """These pages of the book in `html`, less the manual. `captions` gives each page's part of the contents."""
    pages = [page for page in pages if page != API and not captions.get(page, "").startswith(MANUAL)]
    soups = {page: _read(html, page) for page in pages}
    articles = {page: _relink(soup.select_one("article.bd-article"), page, pages) for page, soup in soups.items()}
    whole: Any = BeautifulSoup('<html lang="en" data-theme="light"><meta charset="utf-8"><body>', "html.parser")
    body, first = whole.body, articles[pages[0]]
    body["class"] = "paper"
    body.insert_before(whole.new_tag("title", string=first.h1.get_text()))
    # A page loads MathJax, and myst-nb's styles, only if it needs them.
    for tag in {str(tag): tag for soup in soups.values() for tag in soup.select(RESOURCES)}.values():
        body.insert_before(tag)
    later = [page for page in pages[1:] if captions.get(page, "").startswith(APPENDIX) and page != REFERENCES]
    main = [articles[page] for page in pages if page not in (*later, REFERENCES)]
    if len(pages) > 1:
        body.append(_title_page(first, soups[pages[0]].select_one(".component-author")))
        for number, article in enumerate(main, 1):
            article.h1.insert(0, f"{number}\u2002")
    appendices = _appendices(main, [articles[page] for page in later])
    references = [articles[page] for page in pages if page == REFERENCES]
    body.extend([*main, *references, *appendices])
    _unfold(body)
    _name_places(body)
    _renumber(body, "figure .caption-number", "a:has(> .std-numref)")
    _renumber(body, ".math .eqno", "a.reference.internal[href*=':equation-']")
    headings = body.select("article:not(.title-page) :is(h1, h2)")
    for number, heading in enumerate(headings):
        heading["id"] = f"heading-{number}"
    body.extend(_tag(f'<a hidden href="#{heading["id"]}"></a>') for heading in headings)
    for contents in body.select(".contents"):
        contents.extend(_entry(heading) for heading in headings if heading.name == "h1")
    return Paper(whole, headings)


def _tag(text: str) -> Any:
    return BeautifulSoup(text, "html.parser").contents[0]


def _read(html: Path, page: str) -> Any:
    soup: Any = BeautifulSoup((html / f"{page}.html").read_bytes(), "html.parser")
    for tag in soup.select(ON_SCREEN_ONLY):
        tag.extract()
    for tag in soup.select("link[href], img[src], script[src]"):
        attribute = "href" if tag.name == "link" else "src"
        if not urlsplit(tag[attribute]).scheme:
            tag[attribute] = f"{html.as_uri()}/{quote(posixpath.dirname(page))}/{tag[attribute]}"
    return soup


def _relink(article: Any, page: str, pages: Sequence[str]) -> Any:
    for tag in article.select("[id]"):
        tag["id"] = f"{page}:{tag['id']}"
    article["id"] = f"{page}:"
    for link in article.select("a[href]"):
        address = urlsplit(link["href"])
        path = posixpath.normpath(posixpath.join(posixpath.dirname(page), unquote(address.path)))
        target = path.removesuffix(".html") if address.path else page
        if address.scheme in ("http", "https"):
            continue
        if target in pages:
            link["href"] = f"#{target}:{address.fragment}"
        else:
            if "/guide/" in target:
                link.append(" (online)")
            link.unwrap()  # it would point at a file on this machine
    return article


def _title_page(first: Any, author: Any) -> Any:
    """It takes the first page's heading and abstract. What is left of that page is the introduction."""
    front = _tag('<article class="bd-article title-page"></article>')
    front.append(first.h1.replace_with(_tag("<h1>Introduction</h1>")))
    if author:
        front.append(_tag(f'<p class="byline">{escape(author.get_text().strip())}</p>'))
    front.extend(first.select("section[id$=':abstract']"))
    front.extend([_tag("<section><h2>Contents</h2></section>"), _tag('<div class="contents"></div>')])
    return front


def _entry(heading: Any) -> Any:
    words = f'<span>{escape(heading.get_text())}</span><span class="dots"></span><span class="page"></span>'
    return _tag(f'<a href="#{heading["id"]}">{words}</a>')


def _appendices(main: Sequence[Any], listed: Sequence[Any]) -> list[Any]:
    """Those of the contents, between the sections that chapters have marked and the tables of their parameters."""
    further, parameters = (
        _tag(f'<article class="bd-article"><h1>{title}</h1></article>') for title in ("Further results", "Parameters")
    )
    for article in main:
        _move_sections(article, further)
    for article in (*main, *listed):
        for box in article.select(".admonition.parameters"):
            box.select_one(".admonition-title").extract()
            parameters.extend([_tag(f"<h3>{escape(article.h1.get_text())}</h3>"), *box.extract().contents])
    appendices = [article for article in (further, *listed, parameters) if article.select_one("p")]
    for number, article in enumerate(appendices):
        article.h1.insert(0, f"Appendix {chr(ord('A') + number)}\u2002")
    for article in appendices[:1]:
        article["class"].append("first-appendix")
    return appendices


def _move_sections(article: Any, further: Any) -> None:
    """They become A.1, A.2 and so on, and the chapter ends by saying so."""
    pointers, chapter = [], article.h1.get_text()
    for marker in article.select(".for-appendix"):
        section = marker.find_parent("section")
        if section.h1 or not any(parent is article for parent in section.parents):  # all of it, or moved already
            continue
        heading, number = section.select_one("h2, h3, h4"), f"A.{len(further.select('h2')) + 1}"
        pointers.append(f'<a href="#{section["id"]}">{number}, “{escape(heading.get_text())}”</a>')
        heading.name = "h2"
        heading.insert(0, f"{number}\u2002")
        heading.insert_after(
            _tag(f'<p class="moved">From Section <a href="#{article["id"]}">{escape(chapter)}</a></p>')
        )
        further.append(section)
    if pointers:
        article.append(_tag(f'<p class="moved">In the appendix: {"; ".join(pointers)}.</p>'))


def _unfold(body: Any) -> None:
    """Paper cannot be clicked. A claim's tests are printed once, in the ledger if there is one."""
    has_ledger = body.select_one(".claim.entry")
    for fold in body.select("details.sd-dropdown"):
        if not (has_ledger and "claim" in fold["class"] and "entry" not in fold["class"]):
            fold["open"] = ""


def _name_places(body: Any) -> None:
    """Nor can a link be followed on paper, so one into another chapter says where that is."""
    places: dict[str, tuple[Any, str]] = {}
    for article in body.select("article"):
        if number := re.match(r"(Appendix \w|\d+)\u2002", article.h1.get_text()):
            place = f"Section {number[1]}" if number[1].isdigit() else number[1]
            places |= {f"#{tag['id']}": (article, place) for tag in (article, *article.select("[id]")) if tag.get("id")}
    for link in body.select("p:not(.moved) a[href]:not([href*=':term-'], [href*=':equation-'], :has(.std-numref))"):
        article, place = places.get(link["href"], (None, ""))
        if place and article is not link.find_parent("article"):
            link.insert_after(f", {place}" if str(link.next_sibling).startswith(")") else f" ({place})")


def _renumber(body: Any, labels: str, links: str) -> None:
    """Figures or equations, in the order in which they are now printed."""
    numbers = {}
    for number, label in enumerate(body.select(labels), 1):
        numbers[f"#{label.find_parent(id=True)['id']}"] = number
        _set_number(label, number)
    for link in body.select(links):
        if link["href"] in numbers:
            _set_number(link, numbers[link["href"]])


def _set_number(tag: Any, number: int) -> None:
    tag.string = re.sub(r"\d+", str(number), tag.get_text(), count=1)
