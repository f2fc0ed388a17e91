"""Files as other programs write them."""

import io
import tarfile
import zipfile

import openpyxl


def written(write, **options):
    content = io.BytesIO()
    write(content, **options)
    return content.getvalue()


def lines(*rows, delimiter="\t"):
    """A row is its text, or its cells."""
    texts = (row if isinstance(row, str) else delimiter.join(map(str, row)) for row in rows)
    return "".join(f"{text}\n" for text in texts)


def workbook(**sheets):
    """Each sheet is a list of rows."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return written(book.save)


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def tarred(members):
    """A member given as text is a link to that path."""
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for name, member in members.items():
            entry = tarfile.TarInfo(name)
            if isinstance(member, str):
                entry.type, entry.linkname, member = tarfile.SYMTYPE, member, b""
            entry.size = len(member)
            archive.addfile(entry, io.BytesIO(member))
    return content.getvalue()


def series_matrix(frame, characteristics=()):
    lines = [
        ["!Series_title", "A study, simulated"],
        ["!Sample_title", *(f"title of {sample}" for sample in frame)],
        ["!Sample_geo_accession", *frame],
        *(["!Sample_characteristics_ch1", *line] for line in characteristics),
    ]
    head = "".join("\t".join([key, *map('"{}"'.format, cells)]) + "\n" for key, *cells in lines)
    table = frame.to_csv(sep="\t", index_label="ID_REF", na_rep="null")
    return f"{head}!series_matrix_table_begin\n{table}!series_matrix_table_end\n".encode()
