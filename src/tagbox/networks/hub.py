"""Fetching pretrained files at pinned revisions."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tagbox import progress
from tagbox.errors import TagboxError

LONGEST_TIMEOUT = 86_400
"""In seconds. Machines behind a mirror may ask for decades, which overflows when the Hub's client connects."""


@dataclass(frozen=True)
class Checkpoint:
    """A model on the Hugging Face Hub, its files' sizes in bytes, and the patches and colours it was trained on."""

    repository: str
    revision: str
    file_sizes: Mapping[str, int] = field(compare=False)
    patch: int
    mean: tuple[float, float, float]
    deviation: tuple[float, float, float]

    def fetch(self, file_name: str) -> Path:
        """The file's place in the Hub's local cache. The network is used only if it is not there whole."""
        for again in (False, True):
            path = self._download(file_name, again=again)
            if path.stat().st_size == self.file_sizes[file_name]:
                return path
        raise TagboxError(f"The download of {path} was cut short. Check the free disk space, and run again.")

    def _download(self, file_name: str, *, again: bool) -> Path:
        from huggingface_hub import constants, hf_hub_download
        from tqdm import tqdm

        constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_TIMEOUT)
        description = f"Downloading {self.repository.split('/')[-1]} (MB)"
        with ExitStack() as steps:

            class Bar(tqdm):  # type: ignore[type-arg]
                def __init__(self, *, total: float | None = None, initial: float = 0, **_: Any) -> None:
                    super().__init__(total=total, disable=True)
                    self.advance = steps.enter_context(progress.step(description, (total or 0) / 1e6))
                    self.update(initial)

                def update(self, n: float | None = 1) -> None:
                    self.advance((n or 0) / 1e6)

                def update_transfer(self, *_: Any, **__: Any) -> None:
                    """Without these two methods, a download through Xet opens a second bar for its traffic."""

                set_transfer_postfix_str = update_transfer

            try:
                options: dict[str, Any] = {"revision": self.revision, "tqdm_class": Bar, "force_download": again}
                return Path(hf_hub_download(self.repository, file_name, **options))
            except Exception as error:  # The Hub's client passes on the errors of several libraries.
                raise TagboxError(
                    f"Could not fetch {file_name} of the model {self.repository} from huggingface.co: "
                    f"{str(error).partition(chr(10))[0]}\nCheck the connection and the free disk space, or copy the "
                    "Hugging Face cache from a machine that has the model. `--method classic` needs no download."
                ) from error
