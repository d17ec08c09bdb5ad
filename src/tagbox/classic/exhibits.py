"""The indicative colours and example patches of the top words (Ries et al., figure 3)."""

from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np

from tagbox.classic.colours import swatch
from tagbox.classic.initial import InitialModel, TaggedImage
from tagbox.method import Exhibit

COLOURS_SHOWN = 16
WORDS_SHOWN = 3
PATCHES_SHOWN = 6


def exhibits(model: InitialModel, positives: Mapping[int, TaggedImage]) -> list[Exhibit]:
    """A row of colours, then a row for each word. The most indicative come first."""
    rows = [Exhibit("Indicative colours", colours=tuple(map(swatch, model.colours.seeds[:COLOURS_SHOWN])))]
    for rank, word in enumerate(model.words[:WORDS_SHOWN], start=1):
        rows.append(Exhibit(f"Indicative word {rank}", crops=tuple(islice(_patches(word, positives), PATCHES_SHOWN))))
    return [row for row in rows if row.colours or row.crops]


def _patches(
    word: int, positives: Mapping[int, TaggedImage]
) -> Iterator[tuple[int, tuple[float, float, float, float]]]:
    """The word's largest occurrence in each image that has one."""
    for index, (features, _) in positives.items():
        for box in features.pyramid.boxes(np.flatnonzero(features.pyramid.words == word)[-1:]):
            left, top, right, bottom = (box * np.tile(features.image.size_wh, 2)).tolist()
            yield index, (left, top, right, bottom)
