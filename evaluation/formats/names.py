"""Names of the form Device_Video_Frame_Subject.jpg, from Shah's crowd video benchmark (IIIT-Delhi, 2015)."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

EXTENSION = re.compile(r"\.(jpe?g|png|bmp|p[gp]m|tiff?|webp|heic|avif)$", re.IGNORECASE)
_NAME = re.compile(r"(?:.*/)?([^_/]+)_([^_/]+)_([0-9]{1,12})(?:_([^/]+))?")


@dataclass(frozen=True)
class CropName:
    device: str
    video: str
    frame: int
    subject: str

    @classmethod
    def parse(cls, text: str) -> "CropName | None":
        match = _NAME.fullmatch(without_extension(text))
        return match and cls(unquote(match[1]), unquote(match[2]), int(match[3]), unquote(match[4] or ""))

    @property
    def path(self) -> Path:
        device, video = (_escaped(part, r"[^\w-]|_") for part in (self.device, self.video))
        subject = _escaped(self.subject, r"[^\w-]")
        return Path("Cropped", device, video, f"{device}_{video}_{self.frame}_{subject}.jpg")


def without_extension(name: str) -> str:
    """How a picture is known, wherever it is named."""
    return EXTENSION.sub("", name.replace("\\", "/").removeprefix("./"))


def _escaped(text: str, unsafe: str) -> str:
    return re.sub(unsafe, lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), text)
