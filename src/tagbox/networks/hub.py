"""Fetching pretrained files at pinned revisions."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tagbox import progress
from tagbox.errors import TagboxError


@dataclass(frozen=True)
class Checkpoint:
    """A model on the Hugging Face Hub, and the patch size and colour normalisation that it was trained with."""

    repository: str
    revision: str
    patch: int
    mean: tuple[float, float, float]
    deviation: tuple[float, float, float]

    def fetch(self, file_name: str) -> Path:
        """The file's place in the Hub's local cache. The network is used only if it is not there yet."""
        from huggingface_hub import hf_hub_download
        from tqdm import tqdm

        description = f"Downloading {self.repository.split('/')[-1]} (MB)"
        with ExitStack() as steps:

            class Bar(tqdm):  # type: ignore[type-arg]
                def __init__(self, *, total: float | None = None, initial: float = 0, **_: Any) -> None:
                    super().__init__(total=total, disable=True)
                    self.advance = steps.enter_context(progress.step(description, (total or 0) / 1e6))
                    self.update(initial)

                def update(self, n: float | None = 1) -> None:
                    self.advance((n or 0) / 1e6)

            try:
                return Path(hf_hub_download(self.repository, file_name, revision=self.revision, tqdm_class=Bar))
            except Exception as error:  # The Hub's client passes on the errors of several libraries.
                raise TagboxError(
                    f"Could not fetch {file_name} of the model {self.repository} from huggingface.co: "
                    f"{str(error).partition(chr(10))[0]}\nCheck the connection and the free disk space, or copy the "
                    "Hugging Face cache from a machine that has the model. `--method classic` needs no download."
                ) from error
