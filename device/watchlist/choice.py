"""Which face in a photo is the person's."""

import math
from typing import NamedTuple

import numpy as np

from device.recognition.faces.crop import Crop
from device.recognition.faces.in_photos import MIN_WIDTH, SEARCH_SIDES, cut_out, detect_faces
from device.recognition.faces.on_pages import descreened, pieces
from device.recognition.faces.rects import centre
from device.recognition.faces.zoom import zoom
from device.store.pictures import StoredCrop, as_stored
from device.watchlist.photo_files import Unusable
from models.arrays import Image
from models.detector import Detection, Detector

DOMINANCE = 2
"""How many times as prominent as the others together a face must be, to be taken without asking."""
MAX_CHOICES = 100
SURELY_UPRIGHT = 0.905
LIKELY_UPRIGHT = 0.88
"""The detector's confidence. It also finds a face that lies on its side, less surely, and with nonsense landmarks."""
CONFIRMED = 0.85
"""Its confidence on a closer look, for a face that only the search of a print finds. Lowering it lets crests in."""
SMALL = 1 / 6
"""A face's height as a share of the photo's, below which the photo may be a page with a card on it."""


class _Sighting(NamedTuple):
    picture: Image
    """The photo or a piece of it, upright."""
    face: Detection
    prominence: float
    piece: int = 0


class ChosenFace(NamedTuple):
    crop: StoredCrop
    number: int
    """From 0 at the left."""
    among: int

    def __str__(self) -> str:
        return f"it shows {self.among} faces, and face {self.number + 1} from the left was taken"


class SeveralFaces(Unusable):
    def __init__(self, choices: tuple[Crop, ...], likely: int) -> None:
        super().__init__(f"it shows {len(choices)} faces and none stands out; choose one, or crop the photo")
        self.choices, self.likely = choices, likely


def choose(detector: Detector, photo: Image, number: int | None = None, ask: bool = False) -> ChosenFace:
    """`number` counts the faces from 0 at the left.

    Without it, only one that clearly dominates will do, and with `ask` only one that is alone.
    """
    seen = _sightings(detector, photo)
    if not seen:
        raise Unusable("no face was found; use a sharp photo in which the face is large")
    faces = sorted(seen[:MAX_CHOICES], key=lambda one: (one.piece, float(one.face.rect[0])))
    if number is None:
        number = int(np.argmax([one.prominence for one in faces]))
        if not _dominant(seen) or (ask and len(faces) > 1):
            raise SeveralFaces(tuple(cut_out(detector, one.picture, one.face) for one in faces), number)
    elif not 0 <= number < len(faces):
        raise Unusable(f"there is no such face, as the photo shows {len(faces)}; choose another")
    return ChosenFace(as_stored(cut_out(detector, faces[number].picture, faces[number].face)), number, len(faces))


def _sightings(detector: Detector, photo: Image) -> list[_Sighting]:
    """If the whole photo leaves a doubt, each thing on it is searched as a print, and failing that all of it."""
    upright, faces = _upright(detector, photo)
    whole = [_Sighting(upright, face, _prominence(face, upright)) for face in faces]
    lost = _surest(faces) < LIKELY_UPRIGHT and not _closer(detector, upright, faces)
    large = any(face.rect[3] > SMALL * min(photo.shape[:2]) for face in faces)
    if not lost and (large or (_surest(faces) >= SURELY_UPRIGHT and _dominant(whole))):
        return whole + _overlooked(detector, upright, faces)
    apart = _on_prints(detector, pieces(photo)) or _on_prints(detector, [photo] if lost else [])
    # A rival that the prints missed still counts, though by its size alone: a page has no centre of attention.
    missed = len(whole) > len(apart) and not _dominant([one._replace(prominence=_area(one.face)) for one in whole])
    return whole + _overlooked(detector, upright, faces) if missed or not apart else apart


def _overlooked(detector: Detector, photo: Image, found: list[Detection]) -> list[_Sighting]:
    """The search stops at the first size that shows a large face. Those of the next are choices of no weight."""
    if not found or max(photo.shape) <= SEARCH_SIDES[0]:
        return []
    finer = [face for face in detect_faces(detector, photo, sides=SEARCH_SIDES[1:2]) if face.rect[3] >= MIN_WIDTH]
    return [_Sighting(photo, face, 0) for face in finer if not any(_holds(other, face) for other in found)]


def _holds(outer: Detection, inner: Detection) -> bool:
    """Whether the middle of one lies in the other."""
    offset = centre(inner.rect) - outer.rect[:2]
    return bool(((offset > 0) & (offset < outer.rect[2:])).all())


def _on_prints(detector: Detector, prints: list[Image]) -> list[_Sighting]:
    """Each lies whichever way up a closer look is surest of. None, unless the largest face is confirmed."""
    seen, sureness = [], []
    for number, piece in enumerate(map(descreened, prints)):
        best: tuple[float, Image, list[Detection]] = 0, piece, []
        for turns in range(4):
            faces = detect_faces(detector, turned := np.ascontiguousarray(np.rot90(piece, turns)))
            best = max(best, (_closer(detector, turned, faces), turned, faces), key=lambda one: one[0])
        seen += [_Sighting(best[1], face, _area(face), number) for face in best[2]]
        sureness.append(best[0])
    seen.sort(key=lambda one: -one.prominence)
    return seen if seen and sureness[seen[0].piece] >= CONFIRMED else []


def _closer(detector: Detector, picture: Image, faces: list[Detection]) -> float:
    """The confidence in the largest face, seen at its best size. One that is not upright seldom has any."""
    return _surest([face for face in zoom(detector, picture, [face.rect for face in faces[:1]], 128, 0.6) if face])


def _area(face: Detection) -> float:
    return float(face.rect[2:].prod())


def _dominant(seen: list[_Sighting]) -> _Sighting | None:
    best, *others = sorted(seen, key=lambda one: -one.prominence)
    return best if best.prominence >= DOMINANCE * math.hypot(*(one.prominence for one in others)) else None


def _upright(detector: Detector, photo: Image) -> tuple[Image, list[Detection]]:
    """Scans, and photos that lost their EXIF on the way, may lie any way up."""
    best = photo, detect_faces(detector, photo)
    for turns in (1, 3, 2):
        if _surest(best[1]) >= SURELY_UPRIGHT:
            break
        faces = detect_faces(detector, turned := np.ascontiguousarray(np.rot90(photo, turns)))
        if _surest(faces) > max(_surest(best[1]), LIKELY_UPRIGHT):
            best = turned, faces
    return best


def _surest(faces: list[Detection]) -> float:
    return max((face.confidence for face in faces), default=0)


def _prominence(face: Detection, photo: Image) -> float:
    """Its area, marked down for lying off centre, and again for a bystander whom the picture's edge cuts."""
    height, width = photo.shape[:2]
    x, y, across, down = (value / side for value, side in zip(face.rect.tolist(), (width, height) * 2, strict=True))
    offset = math.hypot(x + across / 2 - 0.5, y + down / 2 - 0.5)
    central = x < 0.5 < x + across and y < 0.5 < y + down
    cut = not central and min(x, y, 1 - x - across, 1 - y - down) < 0.02
    return float(across * down / (1 + (offset / 0.45) ** 2) * (0.5 if cut else 1))
