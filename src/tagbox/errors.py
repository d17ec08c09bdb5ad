"""The errors that a user can mend."""


class TagboxError(Exception):
    """A problem with the input or the machine. The message names the cause and the fix."""


class InputError(TagboxError, ValueError):
    """Arguments or files that cannot be used as given."""


class UnreadableImageError(InputError):
    """One image cannot be used. The message is the cause alone; a run skips the image and goes on."""
