"""Readers and writers of other tools' annotation files."""

from tagbox.formats.reading import read_boxes
from tagbox.formats.writing import FORMATS, write_format

__all__ = ["FORMATS", "read_boxes", "write_format"]
