"""Files and command lines that describe workers. A format yields variants and applies changes."""

from __future__ import annotations

from synthaccept.formats.document import Document
from synthaccept.formats.srtslurm.recipe import Recipe, is_recipe
from synthaccept.text.yamltree import Tree


def recognise(tree: Tree, framework: str | None = None) -> Document | None:
    """The recipe or manifest that a file holds. `framework` names the engine behind a wrapper."""
    if is_recipe(tree.data):
        return Recipe(tree)
    documents = tree.data if tree.several else [tree.data]
    if any(map(is_recipe, documents)):
        raise tree.not_one_document()
    if any(isinstance(document, dict) and {"apiVersion", "kind"} <= document.keys() for document in documents):
        from synthaccept.formats.kubernetes.manifest import Manifest

        return Manifest(tree, framework)
    return None
