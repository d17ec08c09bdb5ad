"""`tagbox cache info` and `tagbox cache clear`."""

from typing import Annotated

import typer

cache = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Show or empty the cache.")

_NETWORK_FILES = "*-v[0-9]*-*.onnx"
"""TAGBOX_CACHE may name a folder that holds other things too, so only files named like ours count."""


@cache.command()
def info() -> None:
    """Show where the cache is and how large."""
    from tagbox.cli.console import out, plural
    from tagbox.core.files import cache_folder
    from tagbox.features.cache import FeatureCache, limit_bytes

    features = [status.st_size for _, status in FeatureCache().files()]
    models = [path.stat().st_size for path in (cache_folder() / "models").glob(_NETWORK_FILES)]
    out.print(f"Cache:    {cache_folder()} (TAGBOX_CACHE moves it)")
    out.print(f"Models:   {_megabytes(sum(models))}")
    limit = f"{limit_bytes() / 1e9:g} GB (TAGBOX_CACHE_GB)"
    out.print(f"Features: {_megabytes(sum(features))} in {plural(len(features), 'file')}, limited to {limit}")


@cache.command()
def clear(
    models: Annotated[bool, typer.Option("--models", help="Delete the built networks too.")] = False,
) -> None:
    """Delete the cached features. They are computed again when needed."""
    from tagbox.cli.console import out
    from tagbox.core.files import cache_folder
    from tagbox.features.cache import FeatureCache

    features = FeatureCache()
    freed = sum(status.st_size for _, status in features.files())
    features.trim(-1)
    for path in (cache_folder() / "models").glob(_NETWORK_FILES) if models else ():
        freed += path.stat().st_size
        path.unlink()
    out.print(f"Deleted {_megabytes(freed)} of {'features and networks' if models else 'features'}.")


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"
