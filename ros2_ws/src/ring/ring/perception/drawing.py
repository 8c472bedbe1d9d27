"""Draws detections into an image."""

from collections.abc import Iterable

from PIL import Image, ImageDraw, ImageFont

from ring.perception.detection import Detection

_BOX_COLOR, _TEXT_COLOR = (255, 214, 0), (0, 0, 0)


def draw_detections(image: Image.Image, detections: Iterable[Detection]) -> None:
    """Outlines each box in place, and labels it with its phrase and confidence."""
    pen, long_side_px = ImageDraw.Draw(image), max(image.size)
    line_px, font_px = max(2, long_side_px // 240), max(12, long_side_px // 36)
    font = ImageFont.load_default(font_px)
    for detection in detections:
        left, top, right, bottom = (
            fraction * side for fraction, side in zip(detection.box, 2 * image.size, strict=True)
        )
        pen.rectangle((left, top, right, bottom), outline=_BOX_COLOR, width=line_px)
        label = f" {detection.goal} {detection.confidence:.0%} "
        width_px, height_px = pen.textlength(label, font), 1.3 * font_px
        x, y = max(0.0, min(left, image.width - width_px)), max(0.0, top - height_px)
        pen.rectangle((x, y, x + width_px, y + height_px), fill=_BOX_COLOR)
        pen.text((x, y + height_px / 2), label, _TEXT_COLOR, font, anchor="lm")
