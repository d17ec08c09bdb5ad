"""The numbers that steer `accurate` and `fast`. A model file holds them, so new defaults change no saved model.

`benchmarks/fit_constants.py` fits those marked "fitted" again, and compares the result with these defaults.
"""

from dataclasses import dataclass, field, replace

from tagbox.features.cells import CELL_COUNT
from tagbox.features.patches import PATCH_COUNT
from tagbox.features.proposals import TOKENS
from tagbox.features.tiles import Tiling
from tagbox.pipeline.fusion_weights import ACCURATE, FAST, FusionWeights
from tagbox.pipeline.terms import BoxTerms, Cues, ObjectTerms, RegionTerms


@dataclass(frozen=True)
class FeatureSettings:
    """How images are described."""

    patches: int = PATCH_COUNT
    proposals: int = TOKENS
    cells: int = CELL_COUNT
    int8: bool = True
    prototypes: float = 4  # An image has this many, times the square root of its number of patches.
    ring_width: float = 0.25  # Of the ring around a box, as a share of the box's size.
    whitening: float = 0.25  # Axes are divided by their variance to this power. 0.5 would whiten fully.


@dataclass(frozen=True)
class SampleSettings:
    """How much is held in memory for learning. An image that is not zoomed is one tile."""

    most_tiles: int = 2000
    most_a_class: int = 150
    fewest_a_class: int = 8


@dataclass(frozen=True)
class CandidateSettings:
    """Which of OWL-ViT's boxes `accurate` considers, and their features."""

    # Asked for together, these stand for "any object" better than those two words do.
    stock_words: tuple[str, ...] = (
        *("object", "thing", "animal", "person", "vehicle", "logo", "sign", "flower", "tool", "toy"),
        *("bird", "building", "food", "bottle", "box", "hole", "stain", "label", "device", "ball"),
    )
    count: int = 128  # In an image of one tile. It grows as the square root of the number of tiles.
    bag_share: float = 0.375  # The presence model sees this share of them, the most object-like.
    shift_weight: float = 6  # Of the cue `shift` in objectness.
    # Values kept of a box's embedding, of its mean patch, and of that less the mean patch around it.
    widths: tuple[int, int, int] = (128, 128, 64)
    projection_boxes: int = 8000
    fine_widths: tuple[int, int] = (48, 64)  # With fine features: values kept of its mean cell in each of two layers,
    fine_weight: float = 0.7  # and the length of each, where the other parts have 1.


@dataclass(frozen=True)
class PresenceSettings:
    """The latent model that tells a class's images from the rest."""

    rounds: int = 5
    cost: float = 1000
    most_negatives: int = 200
    hint_images: int = 24  # Of each side, to match candidates against for the first latent values.
    hint_weight: float = 4
    box_odds: float = 4  # Added to the log prior of a candidate that is one of the user's boxes.
    cleanings: int = 2  # How often a class is learned again without the tags that look wrong,
    clean_share: float = 0.15  # while more than this share of them does.
    least_trust: float = 0.25  # An image whose tag is less likely to be right gets no box.
    prototype_axes: int = 160  # `fast` learns on this many main axes of the prototypes,
    prototype_images: int = 150  # found from about this many images.


@dataclass(frozen=True)
class NamingSettings:
    """When a class's name is obeyed, and the patches that its boxes label."""

    sure: float = -2  # The name's best logit must be above this in half of the tagged images,
    least_auc: float = 0.7  # and tell them from the others this well.
    faint: float = -3  # This logit is enough, as for a part of the object,
    clear_auc: float = 0.95  # if it tells them apart this well.
    most_net_misses: int = 1  # Corrected images in which it misses the user's boxes, less those in which it does not.
    holder_penalty: float = 2  # What a box loses for holding the one that fits the name best.
    object_gap: float = 0.5  # Boxes this close to the name's best logit are the object,
    doubt_gap: float = 1.5  # and those this close may be.


@dataclass(frozen=True)
class EvidenceSettings:
    """Patch contrast, and the patch classifier that it trains."""

    matched: int = 32  # Tagged images that are matched against each other, and against as many similar negatives.
    negative_pool: int = 128  # Those negatives come from this many.
    tagged_share: float = 1 / 2  # This share of the tagged images must match a patch; the rest may show another side.
    untagged_share: float = 1 / 6  # A match in this share of the negatives counts against it.
    backdrop_weight: float = 0.5  # Context that always comes with the object, such as water, reaches the border.
    usual_backdrop: float = 0.3
    sure: float = 0.6  # Patches of at least this contrast are the object,
    unlikely: float = 0.2  # and those of at most this are not.
    cost: float = 300
    steps: int = 12
    refits: int = 2  # On its own output:
    refit_sure: float = 0.3  # patches above this share of the image's highest logit are the object,
    refit_unlikely: float = -1  # and those below this logit are not.
    correction_weight: float = 4
    correction_inset: float = 0.15  # This share of the user's box, at each side, may not be the object.


@dataclass(frozen=True)
class RegionSettings:
    """The connected regions of a map of patch logits, which are the boxes of `fast`."""

    level: float = 0.2  # A region is where the logit is above this share of the image's highest.
    other_levels: tuple[float, ...] = (0.0, 0.1, 0.3, 0.4, 0.5, 0.6)  # The user's boxes may choose one of these.
    least_mass: float = 0.25  # Of a region that is kept, as a share of the heaviest one's.
    level_stiffness: float = 0.5  # What a level must gain in summed IoU for each unit that it moves.
    upsampling: int = 4
    sharpness: float = 15  # How alike two patches must be to share their logits.
    most_smoothed: int = 1000  # Patches. A larger map is not smoothed.
    latent_weight: float = 0.25  # Of the presence model in the map. It judges the class well, but not its extent.
    most_boxes: int = 30
    certainty: RegionTerms[float] = field(default=RegionTerms(2.0, 0.63, 0.7, -7.4))  # Fitted log odds.


@dataclass(frozen=True)
class CueSettings:
    """The first score of a candidate."""

    weights: Cues[float] = field(default=Cues(0.5, 1.0, 0.3, -8.0, 2.0, -0.5, 1.2, 6.0))
    dilution: float = 0.5  # A box inherits the latent score of a part, less this times the log of their areas' ratio.
    evidence_floor: float = 0.02  # Added to the chance before its log is taken.
    decisiveness: float = 5  # How strongly the word that agrees best with the tags outweighs the others.
    name_odds: float = 5  # How much likelier than any one stock word the class's name is to be the right one.
    stiffness: float = 3  # How many corrected images it takes to move a weight far.


@dataclass(frozen=True)
class SelfTrainingSettings:
    """The box classifiers, and the examples that they are trained on."""

    rounds: int = 4
    cue_share: float = 0.5  # What the first score adds to a class's own classifier,
    shared_share: float = 0.5  # and what the classifier of all classes adds.
    cost: float = 90
    shared_cost: float = 1000
    most_shared_images: int = 500
    least_chance: float = 0.6  # Of a further box that is an example. Less would let errors grow from round to round.
    near_misses: int = 6  # Negatives in each image that are a part of a chosen box, or hold one:
    near_iou: float = 0.4  # they overlap it by less than this,
    near_inside: float = 0.6  # and more than this share of the smaller lies in the larger.
    far_misses: int = 3  # Negatives in each image that are apart from the chosen boxes:
    far_inside: float = 0.3  # less than this share of the smaller lies in the larger,
    far_gap: float = 6  # and they score this much less, or they might be further objects.
    hard_negatives: int = 3  # In each untagged image, by latent score
    hard_objectness: float = 0.5  # plus this times objectness.
    negative_weight: float = 3  # Of all untagged images together, over that of all tagged ones.
    correction_weight: float = 3


@dataclass(frozen=True)
class SelectionSettings:
    """From the scores of an image's candidates to its objects."""

    rivalry: float = 4.5  # What a box loses if a rival class in the image is sure of it,
    rival_iou: float = 0.5  # or of a box that overlaps it by this much.
    rival_auc: float = 0.75  # Rivals must each be seen this well in the other's images,
    rival_share: float = 0.8  # and on their own choose the same box in less than this share of those with both tags.
    max_iou: float = 0.3  # A box that overlaps a better one by more is the same object,
    max_inside: float = 0.8  # and so is one that lies in or around it by more than this share.
    reach: float = 10  # How far below the best score candidates are still considered.
    most_objects: int = 60
    crowd_gap: float = 2  # Boxes this close to the best score count fully towards `crowding`.
    odds: ObjectTerms[float] = field(default=ObjectTerms(-1.2, -0.15, 0.4, 1.0, -0.4, 1.3))  # Fitted log odds.
    keep: float = 0.3  # The chance above which keeping a box raises the expected F1: about half the F1 to be had.
    same_box: float = 0.45  # Candidates that overlap a chosen one by more are averaged into it.
    certainty: BoxTerms[float] = field(default=BoxTerms(1.2, 0.95, 0.35, 0.4))  # Fitted log odds.


@dataclass(frozen=True)
class FineSettings:
    """When ResNet's cells join the features, and the maps that they give."""

    small: float = 0.2  # They join if a class's objects span less than this share of the image, or the user drew any.
    patch_lead: float = 0.8  # In standard errors of the AUC. It is low, since either wrong choice costs as much.
    widths: tuple[int, int, int] = (64, 96, 64)  # Values kept of ResNet's two layers and of DINOv2's patches.
    projection_images: int = 24
    held_bytes: int = 200_000_000  # Of pyramids in memory. The rest are read again when they are needed.
    normal_patches: int = 1500  # The anomaly cue compares with this many prototypes,
    normal_images: int = 100  # which stand for those of this many background images.
    anomaly_level: float = 0.5
    sure: float = 0.5  # Cells above this share of the evidence's peak teach its sharper form to see the object.
    object_cost: float = 300
    background_cost: float = 900
    level: float = 0.1  # Of the regions of that sharper evidence.


@dataclass(frozen=True)
class FusionSettings:
    """The one ranking of the boxes of all sources, and their scores."""

    accurate: FusionWeights = field(default=ACCURATE)
    fast: FusionWeights = field(default=FAST)
    levels: tuple[float, ...] = (0.0, 0.4, 0.6)  # Of the evidence's regions, besides the class's own level.
    most_boxes: int = 40  # From one source.
    faint: float = -10  # A box of this objectness has no outline for OWL-ViT, and moves halfway
    faint_pull: float = 0.7  # of this share of the way to the region around it.
    half_taught: float = 2  # With this many boxed images, a class's weights start midway between the two kinds.
    stiffness: float = 30  # How many boxes it takes to move a weight far,
    score_stiffness: float = 1  # and to move the scores.
    keep: float = 0.33  # A box is kept above this chance: about half the F1 to be had.
    shape_width: float = 0.4  # Sides that differ by this much in their logs are still alike.
    unsettled: float = 0.5  # The factor of the scores where there is no negative, obeyed name or box of the user's.


@dataclass(frozen=True)
class DenseSettings:
    """The dense head, which finds objects that are too small, faint or thin for the other sources."""

    guessed_images: int = 40  # Tagged images that teach it with the main source's boxes,
    least_chance: float = 0.4  # if those are this likely to be objects.
    negative_images: int = 30
    correction_weight: float = 8  # Of an image that the user boxed. The others weigh the F1 of their source
    distrust: float = 3  # on the user's boxes, to this power.
    tiny: float = 4  # Where objects span fewer cells than this, a closer look is tried,
    closer_cells: int = 12000  # with this many cells an image.
    points: int = 16  # Examples of each kind in an image; more if it has many objects.
    middle: float = 0.15  # In shares of an object's sides from its middle: points this near are the object,
    voting: float = 0.2  # those this near learn its box,
    edge: float = 0.35  # and those from here
    around: float = 0.9  # to here are negatives.
    cost: float = 400
    steps: int = 25
    minings: int = 2  # How often the head's false alarms join the negatives.
    ridge: float = 0.005
    voting_cells: int = 300
    max_iou: float = 0.25
    max_inside: float = 0.7
    most_boxes: int = 60


@dataclass(frozen=True)
class ZoomSettings:
    """When a class is learned again on tiles."""

    tiling: Tiling = field(default=Tiling())
    small: float = 0.1  # An object's size as a share of the image's, below which it spans under three patches.
    weak_auc: float = 0.9
    fewest_negatives: int = 30


@dataclass(frozen=True)
class Settings:
    """The settings of each stage."""

    features: FeatureSettings = field(default=FeatureSettings())
    sample: SampleSettings = field(default=SampleSettings())
    candidates: CandidateSettings = field(default=CandidateSettings())
    presence: PresenceSettings = field(default=PresenceSettings())
    naming: NamingSettings = field(default=NamingSettings())
    evidence: EvidenceSettings = field(default=EvidenceSettings())
    regions: RegionSettings = field(default=RegionSettings())
    cues: CueSettings = field(default=CueSettings())
    self_training: SelfTrainingSettings = field(default=SelfTrainingSettings())
    selection: SelectionSettings = field(default=SelectionSettings())
    fine: FineSettings = field(default=FineSettings())
    fusion: FusionSettings = field(default=FusionSettings())
    dense: DenseSettings = field(default=DenseSettings())
    zoom: ZoomSettings = field(default=ZoomSettings())

    def with_rounds(self, rounds: int | None) -> Settings:
        """Apply `--rounds`. With 0 the presence model is still learned, to check the class, but moves no box."""
        if rounds is None:
            return self
        limited = replace(
            self, self_training=replace(self.self_training, rounds=min(self.self_training.rounds, rounds))
        )
        if rounds:
            return replace(limited, presence=replace(self.presence, rounds=rounds))
        cues = replace(self.cues, weights=replace(self.cues.weights, latent=0.0))
        return replace(limited, cues=cues, regions=replace(self.regions, latent_weight=0.0))
