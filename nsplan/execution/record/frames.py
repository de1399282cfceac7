"""Pictures of an episode, each with the step that was under way."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from nsplan.errors import InputError
from nsplan.extras import needing
from nsplan.files import PathLike, is_someone_elses, write_bytes

if TYPE_CHECKING:
    from PIL.Image import Image

_BAND = 22
_LAST_FRAME_MS = 1500
# A comment near the start of the file, by which a film from an earlier run is told from the user's own.
_MARK = b"Drawn by nsplan"


class Frame(NamedTuple):
    """`image` is a Pillow image, or an array of height x width x 3 bytes."""

    image: Any
    caption: str

    def draw(self) -> Image:
        """The image with its caption written above it."""
        with needing("sim", "Drawing frames"):
            from PIL import Image, ImageDraw, ImageOps
        picture = self.image if isinstance(self.image, Image.Image) else Image.fromarray(self.image)
        framed = ImageOps.expand(picture.convert("RGB"), (0, _BAND, 0, 0), "black")
        ImageDraw.Draw(framed).text((6, 3), self.caption, "white", font_size=14)
        return framed


def gif(frames: Sequence[Frame], milliseconds: int = 100) -> bytes:
    if not frames:
        raise InputError("there are no frames: the world has to report them, as Tabletop(film=True) does")
    with needing("sim", "Saving a GIF"):
        from PIL.Image import Quantize
    # The default method would give small objects the colours of large ones.
    first, *rest = (frame.draw().quantize(128, Quantize.MAXCOVERAGE) for frame in frames)
    durations, content = [milliseconds] * len(rest) + [_LAST_FRAME_MS], io.BytesIO()
    first.save(content, "GIF", save_all=True, append_images=rest, duration=durations, loop=0, comment=_MARK)
    return content.getvalue()


def save_gif(
    frames: Sequence[Frame], path: PathLike, milliseconds: int = 100, overwrite: bool = False
) -> None:
    if not overwrite and is_someone_elses(path, b"GIF", _MARK):
        raise InputError(f"{path} exists, and is not a film of nsplan's; pass overwrite=True to replace it")
    write_bytes(path, gif(frames, milliseconds))
