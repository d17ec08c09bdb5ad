"""The user's own words for what to box."""

from collections.abc import Iterable, Mapping, Sequence

from tagbox.data.tags import tag_key, tidy
from tagbox.errors import InputError


def parse_prompts(options: Iterable[str], classes: Sequence[str]) -> dict[str, str]:
    """Split each `CLASS=TEXT`. A class's name may hold `=` too, so the longest name that fits is taken."""
    prompts: dict[str, str] = {}
    known = set(map(tag_key, classes))
    for option in options:
        splits = [(option[:place], option[place + 1 :]) for place, letter in enumerate(option) if letter == "="]
        if not splits:
            raise InputError(f"--prompt takes CLASS=TEXT, such as --prompt 'defect=hairline crack', not {option!r}.")
        name, text = next((split for split in reversed(splits) if tag_key(split[0]) in known), splits[0])
        if prompts.setdefault(name, text) != text:
            raise InputError(f"There are two prompts for the class {name!r}. Give one.")
    return prompts


def prompts_by_label(prompts: object, classes: Sequence[str], method: str) -> dict[int, str]:
    """Check prompts that are given by class name, in any case."""
    if not isinstance(prompts, Mapping) or not all(isinstance(part, str) for pair in prompts.items() for part in pair):
        raise InputError(f"prompts takes a text for each class, such as {{'defect': 'crack'}}, not {prompts!r}.")
    if prompts and method != "accurate":
        raise InputError(f"The method {method} reads no text. Leave out the prompt, or use the method accurate.")
    labels = {tag_key(name): label for label, name in enumerate(classes)}
    by_label: dict[int, str] = {}
    for name, text in prompts.items():
        if tag_key(name) not in labels:
            raise InputError(f"There is a prompt for {name!r}, which is no class. The classes: {', '.join(classes)}.")
        if not tidy(text):
            raise InputError(f"The prompt for {name!r} is empty. Say what to box.")
        if by_label.setdefault(labels[tag_key(name)], tidy(text)) != tidy(text):
            raise InputError(f"There are two prompts for the class {name!r}. Give one.")
    return by_label
