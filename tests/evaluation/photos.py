import cv2

from tests.support.clips import orl


def photo_folder(folder, people, photos=4):
    """In LFW's layout."""
    for person in people:
        (folder / f"S_{person}").mkdir(parents=True)
        for photo in range(1, photos + 1):
            cv2.imwrite(str(folder / f"S_{person}" / f"S_{person}_{photo:04}.jpg"), orl(person, photo))
    return folder
