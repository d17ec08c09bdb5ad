"""The errors that a user can mend."""

import errno


class TagboxError(Exception):
    """A problem with the input or the machine. The message names the cause and the fix."""


class InputError(TagboxError, ValueError):
    """Arguments or files that cannot be used as given."""


class UnreadableImageError(InputError):
    """One image cannot be used. The message is the cause alone; a run skips the image and goes on."""


def explained(error: Exception) -> str:
    """An error in one line, for the user."""
    if isinstance(error, MemoryError):
        return "Out of memory. Close other programs, or use fewer images."
    if not isinstance(error, OSError):
        return str(error) if isinstance(error, TagboxError) else repr(error)
    path = error.filename2 or error.filename  # Of a copy's two paths, the target.
    place = f": {path}" if path else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"The disk is full{place}. Free some space (see `tagbox cache info`) and try again."
    return f"{error.strerror or error}{place}"
