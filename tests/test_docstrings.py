"""Every public module, class, function, method and property has a docstring."""

import ast
from pathlib import Path

import fastwv

PACKAGE = Path(fastwv.__file__).parent


def definitions(scope):
    for node in scope.body:
        if isinstance(node, ast.If):
            yield from definitions(node)
        elif isinstance(node, ast.ClassDef | ast.FunctionDef) and not node.name.startswith("_"):
            yield node


def documented(scope, classes):
    """One overload or accessor speaks for the rest, and a base class for its overrides."""
    names = {node.name for node in definitions(scope) if ast.get_docstring(node)}
    for base in map(ast.unparse, getattr(scope, "bases", [])):
        if base in classes and classes[base] is not scope:
            names |= documented(classes[base], classes)
    return names


def undocumented(modules):
    """The full names that lack a docstring, in a dict of parsed modules by name."""
    nodes = [node for module in modules.values() for node in module.body]
    classes = {node.name: node for node in nodes if isinstance(node, ast.ClassDef)}

    def search(scope, prefix):
        for node in definitions(scope):
            if node.name not in documented(scope, classes):
                yield f"{prefix}.{node.name}"
            if isinstance(node, ast.ClassDef):
                yield from search(node, f"{prefix}.{node.name}")

    missing = {name for name, module in modules.items() if not ast.get_docstring(module)}
    return missing.union(*(search(module, name) for name, module in modules.items()))


def test_the_check_finds_what_lacks_a_docstring():
    source = """
class A:
    def bare(self): ...
    def _private(self): ...
    def said(self): "Said."
class B(A):
    "Said."
    def said(self): ...
"""
    assert undocumented({"m": ast.parse(source)}) == {"m", "m.A", "m.A.bare"}


def test_every_public_name_has_a_docstring():
    paths = [path for path in PACKAGE.rglob("*.py") if path.name != "_version.py"]
    modules = {str(path.relative_to(PACKAGE)): ast.parse(path.read_bytes()) for path in paths}
    assert undocumented(modules) == set()
