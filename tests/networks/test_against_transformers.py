"""The graphs against the reference implementation. Skipped without torch."""

import numpy as np
import pytest
from skimage import data

from tagbox.core.vectors import unit
from tagbox.features.patches import resize
from tagbox.networks.runtime import OnnxBackend
from tagbox.networks.specs import DINOV2, OWLVIT, owlvit_places
from tagbox.networks.text import embed_texts

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

PRECISIONS = pytest.mark.parametrize(("int8", "least_cosine"), [(False, 0.99999), (True, 0.99)])
PROMPTS = ["a photo of a cat", "Weld-seam #12, O'Neil's", "décran 药品"]


def tensor(rgb, checkpoint):
    return torch.tensor((rgb / 255 - checkpoint.mean) / checkpoint.deviation).float().permute(2, 0, 1)[None]


def cosine(ours, theirs):
    return (unit(ours) * unit(theirs.numpy())).sum(-1).mean()


@pytest.fixture(scope="module")
def dinov2():
    rgb = resize(data.chelsea(), (14 * 21, 14 * 13))
    model = transformers.AutoModel.from_pretrained(DINOV2.repository, revision=DINOV2.revision)
    with torch.no_grad():
        return rgb, model(tensor(rgb, DINOV2)).last_hidden_state[0]


@pytest.fixture(scope="module")
def owlvit():
    rgb = resize(data.chelsea(), (768, 768))
    model = transformers.OwlViTForObjectDetection.from_pretrained(OWLVIT.repository, revision=OWLVIT.revision)
    tokenizer = transformers.AutoTokenizer.from_pretrained(OWLVIT.repository, revision=OWLVIT.revision)
    text = tokenizer(PROMPTS, padding="max_length", max_length=16, return_tensors="pt")
    with torch.no_grad():
        return rgb, model(pixel_values=tensor(rgb, OWLVIT), **text)


@PRECISIONS
def test_dinov2(dinov2, int8, least_cosine):
    rgb, expected = dinov2
    tokens = OnnxBackend(int8=int8).dinov2(rgb)
    assert cosine(tokens.whole, expected[0]) > least_cosine
    assert cosine(tokens.patches, expected[5:]) > least_cosine


@PRECISIONS
def test_owlvit_image(owlvit, int8, least_cosine):
    rgb, expected = owlvit
    found = OnnxBackend(int8=int8).owlvit(rgb)
    logits = (unit(found.embeddings) @ embed_texts(PROMPTS).T + found.shift[:, None]) * found.scale[:, None]
    assert cosine(found.embeddings, expected.class_embeds[0]) > least_cosine
    assert np.abs(found.cxcywh - expected.pred_boxes[0].numpy()).mean() < (0.02 if int8 else 1e-4)
    assert np.abs(logits - expected.logits[0].numpy()).mean() < (0.4 if int8 else 1e-3)


def test_owlvit_text(owlvit):
    np.testing.assert_allclose(embed_texts(PROMPTS), unit(owlvit[1].text_embeds[0].numpy()), atol=1e-4)


def test_owlvit_without_padding_is_the_network_with_those_tokens_removed():
    rgb = resize(data.chelsea(), (32 * 9, 32 * 6))
    model = transformers.OwlViTForObjectDetection.from_pretrained(OWLVIT.repository, revision=OWLVIT.revision)
    places = owlvit_places(rgb)
    kept = torch.tensor([0, *(places + 1)])
    vision = model.owlvit.vision_model
    vision.embeddings.register_forward_hook(lambda _module, _inputs, tokens: tokens[:, kept])
    with torch.no_grad():
        padded = np.pad(rgb, ((0, 768 - rgb.shape[0]), (0, 768 - rgb.shape[1]), (0, 0)))
        tokens = vision.post_layernorm(vision(tensor(padded, OWLVIT)).last_hidden_state)[0]
        features = model.layer_norm(tokens[1:] * tokens[0])
        boxes = torch.sigmoid(model.box_head(features) + model.box_bias[places])
        embeddings = model.class_head.dense0(features)
    found = OnnxBackend(int8=False).owlvit(rgb)
    assert cosine(found.embeddings, embeddings) > 0.99999
    np.testing.assert_allclose(found.cxcywh, boxes, atol=1e-3)
