"""Files that are known but not read: what each is, and what to do."""

import re

from wmocc.errors import WmoccError
from wmocc.io.context import NotWafers

_EXPORT = "That is not read; export its table as CSV or parquet."
_PICTURE = "Only a PNG with one pixel a die is read; export the map itself."
_OUTPUT = re.compile(  # scores.csv, lots.csv and a page
    rb"\W{0,4}(lot\W+wafer\W+dies\W+failing\W+score\W+defective"
    rb"|product\W+lot\W+step\W+wafers\W+flagged|doctype html>)"
)
# What surely holds wafers stops a read. The rest is noted when it only lies in a folder.
_KINDS = [
    (rb"FAR:A\W4", WmoccError, "an ATDF log", "That is not read; convert it to STDF."),
    (rb"\xff\xfe|\xfe\xff", WmoccError, "UTF-16 text, not UTF-8", "Give --encoding utf-16."),
    (rb"MATLAB", NotWafers, "a MATLAB file", "That is not read; WM-811K also comes as a pickle."),
    (rb"7z\xbc\xaf|Rar!", NotWafers, "a 7z or RAR archive", "Unpack it first."),
    (rb"\x28\xb5\x2f\xfd|\x1f\x9d", NotWafers, "packed by zstd or compress", "Unpack it first."),
    (rb"\xff\xd8\xff|GIF8|II\*\0|MM\0\*|BM.{4}\0{4}", NotWafers, "a picture", _PICTURE),
    (rb"%PDF", NotWafers, "a PDF", "Give the files that it was made from."),
    (rb"\x89HDF", NotWafers, "an HDF5 file", _EXPORT),
    (rb"SQLite format", NotWafers, "an SQLite database", _EXPORT),
    (rb"ARROW1|FEA1", NotWafers, "an Arrow or Feather file", _EXPORT),
    (rb'\s*(\[\s*)?\{\s*"', NotWafers, "JSON", _EXPORT),
    (rb"version https://git-lfs", WmoccError, "a Git LFS pointer", "Run git lfs pull."),
]
_ANY = re.compile(b"|".join(b"(?P<k%d>%b)" % (n, k[0]) for n, k in enumerate(_KINDS)), re.DOTALL)


def is_output(opening: bytes) -> bool:
    return bool(_OUTPUT.match(opening))


def refusal(opening: bytes) -> WmoccError | None:
    if not (found := _ANY.match(opening)):
        return None
    _, kind, name, fix = _KINDS[int((found.lastgroup or "")[1:])]
    return kind(f"It is {name}. {fix}")
