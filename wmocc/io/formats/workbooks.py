"""Excel and OpenDocument workbooks. Each sheet is read as the CSV that it would be saved as."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, PasswordError

from wmocc.errors import WmoccError
from wmocc.io.archives import check_unpacked
from wmocc.io.context import Context, NotWafers, broken
from wmocc.io.formats import text as text_format
from wmocc.io.table import Table, text

MAX_SHEET_CELLS = 50_000_000


def tables(path: Path, context: Context, of_labels: bool = False) -> Iterator[Table]:
    sheets, stem, passed = list(_sheets(path)), context.stem, []
    for name, content in sheets:
        context.stem = f"{stem} {name}" if len(sheets) > 1 else stem
        try:
            yield from text_format.tables(content, context, of_labels, separator=",")
        except WmoccError as error:
            named = type(error)(f"Sheet {name!r}: {error}")
            if not (isinstance(error, NotWafers) or (of_labels and "--" in str(error))):
                raise named from None
            passed.append(named)
    if len(passed) == len(sheets):
        raise passed[0] if passed else NotWafers("It is a workbook with nothing in it.")
    for each in passed:
        context.remark(f"Skipped {str(each).splitlines()[0]}")


def _sheets(path: Path) -> Iterator[tuple[str, bytes]]:
    if zipped := zipfile.is_zipfile(path):
        _check_size(path)
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            if rows := sheet.to_python(skip_empty_area=False):
                saved = io.StringIO()
                csv.writer(saved, lineterminator="\n").writerows(map(text, row) for row in rows)
                yield name, saved.getvalue().encode(errors="replace")
    except PasswordError:
        raise WmoccError("It is a locked workbook. Save it with no password.") from None
    except CalamineError as error:
        if zipped:
            raise broken(error) from None
        raise NotWafers("It is an Office file with no sheet that can be read. Save CSV.") from None
    except BaseException as error:  # a panic in Rust is no Exception
        if type(error).__name__ != "PanicException":
            raise
        raise broken("its sheets are malformed") from None


def _check_size(path: Path) -> None:
    """A sheet is held as one rectangle, so a single far cell could take all memory."""
    with zipfile.ZipFile(path) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()), path)
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                sheet = archive.read(name)
                letters = set(re.findall(rb' r="([A-Z]+)\d', sheet))
                last = max(letters, key=lambda each: (len(each), each), default=b"A")
                width = sum((letter - 64) * 26**n for n, letter in enumerate(last[::-1][:9]))
                height = max(map(int, set(re.findall(rb' r="[A-Z]*(\d{1,15})', sheet))), default=1)
                if width * height > MAX_SHEET_CELLS:
                    raise WmoccError(
                        f"A sheet spans {height:,} x {width:,} cells; the limit is "
                        f"{MAX_SHEET_CELLS:,} in all. Delete stray cells, or save it as CSV."
                    )
