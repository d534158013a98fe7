"""References to pages that were left out of a build. They become text."""

import posixpath
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.addnodes import pending_xref
from sphinx.transforms.post_transforms import SphinxPostTransform

from shortcut.book.project import SHIPPED
from shortcut.book.site.standalone import elsewhere, home_of


class LinksToCutPages(SphinxPostTransform):
    """In a whole book a reference that leads nowhere is left to fail the build, as it is a mistake."""

    default_priority = 5  # before MyST and Sphinx resolve them

    def run(self, **options: Any) -> None:
        root = Path(self.env.srcdir)
        for node in list(self.document.findall(pending_xref)):
            if node["reftype"] not in ("myst", "doc", "ref", "numref", "eq") or self._is_here(node):
                continue
            target = self._page(node) or node["reftarget"]
            home = home_of(target, root) or home_of(target, SHIPPED)  # a copy may have had its file deleted
            is_absent = home is not None and not home.is_relative_to(root)
            if self.config.shortcut_cut or is_absent:
                text = nodes.Text(elsewhere(node["reftype"], home))
                words = node[0].children if node.get("refexplicit") and node["reftype"] != "numref" else [text]
                node.replace_self(nodes.inline("", "", *words))

    def _page(self, node: pending_xref) -> str | None:
        """The page that it names, if it names one and not a label."""
        path, suffix = posixpath.splitext(node["reftarget"].partition("#")[0])
        if node["refdomain"] == "doc":
            return str(node["reftarget"])
        if node["reftype"] == "doc" or suffix in self.config.source_suffix:
            folder = posixpath.dirname(self.env.docname)
            return str(posixpath.normpath(posixpath.join(folder, path)).lstrip("/"))
        return None

    def _is_here(self, node: pending_xref) -> bool:
        if page := self._page(node):
            return page in self.env.all_docs
        if node["reftype"] == "eq":
            return node["reftarget"] in self.env.domaindata["math"]["objects"]
        is_label = node["reftarget"].lower() in self.env.domaindata["std"]["anonlabels"]
        if node["reftype"] != "myst":
            return is_label
        # A Markdown link may name a label, an object of the API, or a page without its suffix.
        page = posixpath.normpath(posixpath.join(posixpath.dirname(self.env.docname), node["reftarget"]))
        arguments = (self.env, self.env.docname, self.app.builder, node["reftarget"], node, nodes.inline())
        domains = (self.env.domains[name] for name in ("std", "py", "math"))
        return is_label or page in self.env.all_docs or any(domain.resolve_any_xref(*arguments) for domain in domains)
