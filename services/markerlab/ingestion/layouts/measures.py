"""Files with several measures of each sample: one sample's quantification, or Firehose's merge."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np

from markerlab.contracts.problems import listed
from markerlab.ingestion.layouts import names
from markerlab.ingestion.matrix import Axis, Matrix
from markerlab.ingestion.readers.body import Body
from markerlab.ingestion.readers.sheet import Sheet, plain_names
from markerlab.ingestion.readers.source import Source
from markerlab.ingestion.schemas import Layout

FILE_NAME = "file_name"
_SIGNATURES: list[tuple[set[str], Layout]] = [
    ({"mirnaid", "isoformcoords", "mirnaregion"}, "gdc_isoform"),
    ({"mirnaid", "readcount", "readspermillionmirnamapped"}, "gdc_mirna"),
    ({"unstranded", "strandedfirst", "strandedsecond"}, "star_counts"),
    ({"effectivelength", "tpm"}, "transcript_quantification"),  # Salmon and RSEM
    ({"efflength", "estcounts", "tpm"}, "transcript_quantification"),  # kallisto
]
PER_SAMPLE = {layout for _, layout in _SIGNATURES} | {"htseq_counts"}
_STAR_HEADER = ["gene_id", "unstranded", "stranded_first", "stranded_second"]
_MATURE = re.compile(r"MIMAT\d+", re.IGNORECASE)
_EXTENSIONS = re.compile(
    r"(\.(gz|bz2|xz|txt|tsv|csv|tab|sf|xlsx?|out|fpkm(-uq)?|counts?|htseq|htseq_counts|genes|results|rna_seq"
    r"|augmented_star_gene_counts|quantification|mirnas|isoforms|mirbase\d+|ReadsPerGene|rcc|fpkm_tracking))+$",
    re.IGNORECASE,
)


def recognise(sheet: Sheet) -> Layout | None:
    header = plain_names(sheet.header)
    if header[0] == "hybridizationref":
        return "firehose" if len(set(header)) < len(header) else None
    if header[0] == "nunmapped" and len(header) == len(_STAR_HEADER):
        return "star_counts"
    if len(header) == 2 and header[0] and _lacks_header(sheet):
        has_header = header[0] == "id" or names.matching(names.FEATURE, header[:1])
        return None if has_header else "htseq_counts"
    return next((layout for needed, layout in _SIGNATURES if needed <= set(header)), None)


def _lacks_header(sheet: Sheet) -> bool:
    return not sheet.grid.number_reader().is_text(sheet.header[-1])


def named_after_file(source: Source) -> Axis:
    name = _EXTENSIONS.sub("", source.base_name)
    if name.lower() in (
        "quant",
        "abundance",
        "counts",
        "genes",
        "isoforms",
        "",
    ):  # such tools make a folder per sample
        name = PurePosixPath(source.name).parent.name or name
    return Axis([name or "sample"], {FILE_NAME: [source.base_name]})


def read_per_sample(sheet: Sheet, layout: Layout) -> Matrix:
    if _lacks_header(sheet):
        # GDC's FPKM files are laid out as its counts were.
        is_whole = all(row.cells[-1].isdigit() for row in sheet.probe)
        header = ["gene_id", *["count" if is_whole else "value"] * (len(sheet.header) - 1)]
        header = _STAR_HEADER if len(header) == len(_STAR_HEADER) else header
        sheet = replace(sheet.without_header(), header=header)
    measure = _choose_measure(sheet.source, sheet.names[1:])
    wanted = ["mirnaregion"] if layout == "gdc_isoform" else ["genename", "genetype"]
    extras = names.matching(re.compile("|".join(wanted)), sheet.header)
    id_place, value_place = sheet.column("id_column") or 0, sheet.names.index(measure)
    extras = [place for place in extras if place != id_place]
    if id_place:  # summary rows have no gene name
        extras.append(0)
    body = Body(sheet, [id_place, *extras], [value_place], needs_ids=not id_place)
    (ids, *labels), values = body.read()
    if id_place:
        ids = [own or spare for own, spare in zip(ids, labels[-1], strict=True)]
    rows = Axis(ids, {sheet.names[at]: cells for at, cells in zip(extras, labels, strict=True)})
    columns = named_after_file(sheet.source)
    matrix = Matrix(rows, columns, values, layout, unit=names.unit_of(measure), per_sample=True)
    return _mature_mirnas(sheet.source, matrix) if layout == "gdc_isoform" else matrix


def read_firehose(sheet: Sheet) -> Matrix:
    """The second header row names the measure of each column."""
    first, *rows = sheet.probe
    if not rows:
        raise sheet.source.refusal("empty_file", "The file has a header but no rows.")
    measure = _choose_measure(sheet.source, list(dict.fromkeys(first.cells[1:])))
    places = [place for place, name in enumerate(first.cells) if place and name == measure]
    [ids], values = Body(replace(sheet, probe=rows), [0], places).read()
    samples = Axis([sheet.header[place] for place in places])
    return Matrix(Axis(ids), samples, values, "firehose", unit=names.unit_of(measure))


def _choose_measure(source: Source, measures: list[str]) -> str:
    if (named := source.options.value_column) is not None:
        source.require("value_column", named, measures, "column")
        return named
    measure = names.usual_measure(measures)
    message = f"The values are {listed([measure])}, of {listed(measures)} (option 'value_column')."
    source.decide("value_column", message)
    return measure


def _mature_mirnas(source: Source, isoforms: Matrix) -> Matrix:
    regions = next(iter(isoforms.rows.labels.values()), [])
    mature = {
        row: found[0].upper() for row, at in enumerate(regions) if (found := _MATURE.search(at))
    }
    if not mature:
        raise source.refusal("malformed_file", "No row has a MIMAT id in a column 'miRNA_region'.")
    ids, groups = np.unique(list(mature.values()), return_inverse=True)
    sums = np.bincount(groups, isoforms.values[list(mature), 0]).astype(np.float32)
    source.decide(
        "isoforms",
        "Isoforms were summed by their MIMAT id; precursor, stem-loop and unannotated reads were "
        "left out. A miRNA that a file does not list is 0.",
    )
    return replace(isoforms, rows=Axis(ids.tolist()), values=sums[:, None])
