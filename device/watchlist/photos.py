"""Photo files as pixels."""

from pathlib import Path

import numpy as np
from PIL import Image as Pillow
from PIL import ImageOps

from models.arrays import Image
from models.errors import UserError


def read_photo(path: Path) -> Image:
    try:
        with Pillow.open(path) as photo:
            return np.ascontiguousarray(np.asarray(ImageOps.exif_transpose(photo).convert("RGB"))[..., ::-1])
    except OSError as error:
        raise UserError(f"{path} is not a readable photo.") from error
