"""OWL-ViT's text tower."""

from collections.abc import Sequence

import numpy as np
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from tagbox.core.arrays import Floats
from tagbox.networks.runtime import open_session
from tagbox.networks.specs import OWLVIT

START, END = 49406, 49407
MAX_TOKENS = 16
WORDS = r"'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+"


def embed_texts(texts: Sequence[str]) -> Floats:
    """A unit row for each text. Words beyond the tower's 16 tokens are dropped."""
    tokenizer, session = _tokenizer(), open_session("owlvit_text", OWLVIT, int8=False)
    ids = [np.array([START, *tokenizer.encode(text).ids[: MAX_TOKENS - 2], END]) for text in texts]
    rows = np.vstack([session.run(None, {"ids": row, "places": np.arange(len(row))})[0] for row in ids])
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def _tokenizer() -> Tokenizer:
    files = str(OWLVIT.fetch("vocab.json")), str(OWLVIT.fetch("merges.txt"))
    tokenizer = Tokenizer(models.BPE.from_file(*files, end_of_word_suffix="</w>"))
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFC(), normalizers.Lowercase()])
    words = pre_tokenizers.Split(Regex(WORDS), "removed", invert=True)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([words, pre_tokenizers.ByteLevel(add_prefix_space=False)])
    return tokenizer
