"""The peer: OWL-ViT B/32 in transformers, in float32, prompted with each image's true tags. Needs the gpu extra.

python benchmarks/peer.py IMAGES TAGS BOXES.json
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

from tagbox import BoxedImage, Boxes, BoxSet, Dataset
from tagbox.core.geometry import clip
from tagbox.core.suppression import suppress
from tagbox.formats.coco import write_coco
from tagbox.networks.specs import OWLVIT

PROMPTS = {
    "logos": "{} logo",
    "flowers": "{} flower",
    "cards": "{} playing card",
    "tiles": "{} defect",
    "steel": "{} defect",
    "pcb": "circuit board {}",
}
"""What the peer's prompts make of a tag, by set."""
SHARE_OF_BEST, MAX_IOU = 0.67, 0.3


def peer_boxes(dataset, prompt="{}"):
    """Untagged images have no prompt, and are passed over."""
    import torch
    from transformers import AutoProcessor, OwlViTForObjectDetection

    processor = AutoProcessor.from_pretrained(OWLVIT.repository, revision=OWLVIT.revision)
    model, found = OwlViTForObjectDetection.from_pretrained(OWLVIT.repository, revision=OWLVIT.revision), []
    for source, tags in zip(dataset.images, dataset.tags, strict=True):
        if not (labels := np.flatnonzero(tags).tolist()):
            continue
        prompts = ["a photo of a " + prompt.format(dataset.classes[label].replace("_", " ")) for label in labels]
        with Image.open(source.content) as image, torch.inference_mode():
            output = model(**processor(text=[prompts], images=image.convert("RGB"), return_tensors="pt"))
        centres, sizes = np.hsplit(output.pred_boxes[0].numpy(), 2)
        xyxy = clip(np.hstack([centres - sizes / 2, centres + sizes / 2]) * np.tile(image.size, 2), image.size)
        columns = zip(labels, output.logits[0].sigmoid().numpy().T, strict=True)
        found.append(BoxedImage(source.name, image.size, Boxes.join(_kept(xyxy, *column) for column in columns)))
    return BoxSet(dataset.classes, tuple(found))


def _kept(xyxy, label, scores):
    rows = np.flatnonzero(scores >= SHARE_OF_BEST * scores.max())
    rows = rows[suppress(xyxy[rows], scores[rows], MAX_IOU)]
    return Boxes(xyxy[rows], np.full(len(rows), label), scores[rows])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("images", "tags", "output"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    write_coco(peer_boxes(Dataset.from_folder(options.images, tags=options.tags)), options.output)


if __name__ == "__main__":
    main()
