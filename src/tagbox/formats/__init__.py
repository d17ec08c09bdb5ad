"""Readers and writers of other tools' annotation files."""
