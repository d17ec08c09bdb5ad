"""Building and saving XML, in which all text stays text."""

from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement


def add(parent: Element, tag: str, **children: object) -> Element:
    """Append an element that holds one element of text for each of `children`."""
    element = SubElement(parent, tag)
    fill(element, **children)
    return element


def fill(element: Element, **children: object) -> None:
    """Append one element of text for each of `children`."""
    for tag, value in children.items():
        SubElement(element, tag).text = str(value)


def save(root: Element, path: Path, declaration: bool = True) -> None:
    """Write indented UTF-8."""
    ElementTree.indent(root)
    path.write_bytes(ElementTree.tostring(root, "utf-8", xml_declaration=declaration) + b"\n")


def text(element: Element, path: str) -> str:
    """The text of a child that must be there."""
    value = element.findtext(path)
    if value is None:
        raise KeyError(path)
    return value.strip()
