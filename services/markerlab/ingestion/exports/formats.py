"""A record for each export. A header is given to the first that it fits."""

from dataclasses import replace

from markerlab.ingestion.exports.record import Export, Rows
from markerlab.ingestion.layouts.names import CT, CT_MEAN, DECOY

_TRUE = r"true|yes|1|\+"
_WELL = "well(id|position|name|no|number)?|pos(ition)?"
_WELL_TYPE = "task|content|(sample|well)type"
_SAMPLE = ("sample(name|id)?", "sampleinfosampleid")
_BLANKS = (
    Rows(_WELL_TYPE, r"(ntc|nrt|nac|blank|neg(ative)?[ _]?(ctrl|control)?)(-?\d+)?", "blank wells"),
    Rows("|".join(_SAMPLE), r"(ntc|nrt|-rt|no ?rt|h2o|water|blank)([ _-]?\d+)?", "blank wells"),
)
_STANDARDS = Rows(_WELL_TYPE, r"(standard|std|pos(itive)?[ _]?(ctrl|control))(-?\d+)?")

# QuantStudio, StepOne, 7500, TaqMan SDS, Bio-Rad CFX and LightCycler 96.
_TARGET = ("target(name)?", "detector(name)?", "(gene|assay)(name)?", "fluor|reporter|dye")
_QPCR = Export(
    format="qpcr",
    title="a qPCR export",
    header=(_WELL, _SAMPLE[0], "|".join(_TARGET), f"{CT}|{CT_MEAN}"),
    is_report=True,
    rows_are="measurements",
    samples=_SAMPLE,
    features=_TARGET,
    measures=(CT, CT_MEAN),
    ignored=f".*({CT}|quantity|qty|sq|rq|baseline|threshold|color)(mean|sd|se|stddev|min|max)?",
    dropped=(*_BLANKS, Rows("omit(ted)?|excluded", _TRUE, "omitted wells")),
    control_samples=(_STANDARDS,),
    references=(Rows("task|(target|gene)type", "endo(genous)?( ?control)?|ref(erence)?"),),
    controls=(Rows("task", "ipc"),),
    repeats="mean",
    unit="ct",
    not_detected=("", "n/a", "nan", "-"),
)
# Any other table with a row for each Ct.
CT_TABLE = replace(_QPCR, format="long", title="a table of Ct", is_report=False, not_detected=())
_OPENARRAY = replace(
    _QPCR,
    title="an OpenArray export",
    header=("throughholec[rt]t?", "sampleinfosampleid"),
    features=("assayassayname",),
    keys=("assayassayid",),
    measures=("throughholec[rt]t?",),
    ignored="throughhole.*|versioninfo.*",
    dropped=(*_BLANKS, Rows("throughholeoutlier", _TRUE, "outlying wells")),
    references=(Rows("assayassaytype", "endo"),),
)
_BIOMARK = replace(
    _QPCR,
    title="a BioMark export",
    header=("id", "name", "rconc", "value"),
    joins_row_above=True,
    features=("(?!sample).+name",),
    measures=("ctvalue",),
    references=(Rows("(?!sample).+type", "reference"),),
    undetected=(Rows("ctcall", "fail"),),
)

_CODE_CLASS = "codeclass|classname"
_NANOSTRING = Export(
    format="nanostring",
    title="a NanoString table",
    header=(_CODE_CLASS, "(probe|gene)?name"),
    names_rows=("sampleid", "filename"),
    features=("(probe|gene)?name",),
    keys=("accession",),
    annotations=f"{_CODE_CLASS}|accession|(avg|min|max)count|cv|stddev.*|.*flag|.*threshold.*",
    references=(Rows(_CODE_CLASS, "housekeeping|invariant"),),
    controls=(
        Rows(_CODE_CLASS, "positive|negative|ligation|spike.?in|binding|purification|control"),
        Rows(_CODE_CLASS, r"\w+_(pos|neg|ctl|norm)"),
    ),
)
_RCC = replace(
    _NANOSTRING,
    title="a NanoString RCC file",
    sections=("codesummary",),
    is_report=True,
    is_closed=True,
    names_rows=(),
    measures=("count",),
    unit="counts",
)

_OLINK_CONTROLS = (
    Rows("sampletype", r".*(control|calibrator).*"),
    Rows("sampleid", r"control_sample.*|(neg(ative)?|plate|sample)[ _]?(ctrl|control).*|ipc.?\d*"),
)
_OLINK = Export(
    format="olink",
    title="an Olink export of NPX",
    header=("sampleid", "olinkid", "npx"),
    rows_are="measurements",
    samples=("sampleid",),
    features=("assay",),
    keys=("olinkid",),
    measures=("npx",),
    ignored="count|.+npx|index",
    control_samples=_OLINK_CONTROLS,
    controls=(Rows("assaytype", r"\w+_ctrl"),),
    repeats="mean",
    unit="log",
    log_base=2,
)
_OLINK_QUANTIFIED = replace(
    _OLINK,
    title="an Olink export of concentrations",
    header=("sampleid", "olinkid", "quantifiedvalue"),
    measures=("quantifiedvalue",),
    unit="linear",
    log_base=None,
)
_OLINK_FOOTER = (
    r"(plate |max )?lod.*|missing data freq.*|normali[sz]ation|assay warning|[lu]loq|unit"
    r"|(lowest quantifiable level|plate lql).*"
)
_OLINK_WIDE = Export(
    format="olink",
    title="an Olink export of NPX",
    header=("olinkid", r"oid\d+"),
    names_rows=("assay",),
    rows_are="samples",
    samples=("olinkid",),
    annotations=r"(?!oid\d).*",
    dropped=(Rows("olinkid", _OLINK_FOOTER, "limits and other notes on the assays"),),
    control_samples=(_OLINK_CONTROLS[1]._replace(column="olinkid"),),
    repeats="mean",
    unit="log",
    log_base=2,
)
_SOMASCAN = Export(
    format="somascan",
    title="a SomaScan ADAT file",
    header=("plateid", "sampleid"),
    says="tablebegin",
    names_rows=("seqid",),
    rows_are="samples",
    samples=("sampleid",),
    control_samples=(Rows("sampletype", "calibrator|qc|buffer|blank"),),
    controls=(Rows("type", ".*control.*|non-.*|spuriomer|deprecated"),),
    unit="linear",
)
_LUMINEX = Export(
    format="luminex",
    title="a Luminex export",
    header=("location", "sample"),
    sections=("datatyperesult", "datatypenetmfi", "datatypemedian"),
    is_report=True,
    rows_are="samples",
    samples=("sample",),
    ignored="location|totalevents|notes",
    dropped=(Rows("sample", r"(background|blank) ?\d*", "blank wells"),),
    control_samples=(Rows("sample", r"(standard|std|qc) ?\d+"),),
    repeats="mean",
    unit="linear",
)
_BIO_PLEX = Export(
    format="luminex",
    title="a Bio-Plex export",
    header=("type", "well", "description", r".+\d"),  # an analyte is followed by its bead's number
    is_report=True,
    rows_are="samples",
    samples=("description",),
    keys=("type",),
    ignored="well|outlier|dilution|samplingerrors",
    dropped=(Rows("type", "b", "blank wells"),),
    control_samples=(Rows("type", r"e?[sc]\d+"),),
    repeats="mean",
    unit="linear",
)
_BIO_PLEX_LONG = replace(
    _BIO_PLEX,
    header=("analyte", "type", "well", "description", "obsconc"),
    rows_are="measurements",
    features=("analyte",),
    keys=(),
    measures=("obsconc",),
    ignored="(?!type$).*",
)

_DECOYS = "decoys and contaminants"
_MAXQUANT = Export(
    format="maxquant",
    title="a MaxQuant table",
    header=(
        "(majority)?proteinids|genenames|leadingrazorprotein",
        "(lfq|reporter)?intensity.+|ibaq(?!peptides).+",
    ),
    features=("sequence", "proteinids", "majorityproteinids", "genenames"),
    value_columns=(
        "LFQ intensity *",
        "Reporter intensity corrected *",
        "Reporter intensity *",
        "Intensity *",
        "iBAQ *",
        "Reporter intensity count *",
    ),
    annotations="ibaqpeptides",
    dropped=(
        Rows("reverse|decoy|(potential)?contaminant", _TRUE, _DECOYS),
        Rows("proteinids", "(REV|CON)__.*", _DECOYS),
    ),
    unit="linear",
    are_intensities=True,
)
_FRAGPIPE = Export(
    format="fragpipe",
    title="a FragPipe table",
    header=("protein", "proteinid", ".+intensity"),
    features=("protein",),
    value_columns=("* MaxLFQ Intensity", "* Razor Intensity", "* Intensity"),
    ignored=".*(unique|total)intensity|combined.*",
    dropped=(Rows("protein", DECOY, _DECOYS),),
    unit="linear",
    are_intensities=True,
)
_TMT_INTEGRATOR = Export(
    format="fragpipe",
    title="a table of FragPipe's TMT-Integrator",
    header=("index", "maxpepprob", "referenceintensity"),
    features=("index",),
    annotations="numberpsm|maxpepprob|referenceintensity",
    dropped=(Rows("index", DECOY, _DECOYS),),
    unit="log",
    log_base=2,
)
_PROTEOME_DISCOVERER = Export(
    format="proteome_discoverer",
    title="a Proteome Discoverer table",
    header=("accession", r"abundances?(normalized)?f\d+.*"),
    features=("accession",),
    value_columns=("Abundances (Normalized): *", "Abundance: *"),
    ignored="abundanceratio.*",
    dropped=(Rows("contaminant", _TRUE, _DECOYS),),
    unit="linear",
    are_intensities=True,
)
_DIANN = Export(
    format="diann",
    title="a DIA-NN matrix",
    header=("proteingroup", "firstproteindescription|proteinnames"),
    features=("precursorid", "proteingroup"),
    annotations="protein(group|ids|names)|genes|proteotypic|precursorcharge|.+sequences?",
    dropped=(Rows("proteingroup", "", "having no protein"),),
    unit="linear",
    are_intensities=True,
)
_DIANN_REPORT = Export(
    format="diann",
    title="a DIA-NN report",
    header=("run", "proteingroup", "pgmaxlfq"),
    rows_are="measurements",
    samples=("run",),
    features=("proteingroup",),
    measures=("pgmaxlfq",),
    ignored="(?!genes$|proteinnames$).*",
    repeats="mean",  # each of a protein's precursors repeats its quantity
    unit="linear",
    are_intensities=True,
)
_PROTEIN_GROUP = ("pgproteingroups", "pgproteinaccessions", "pggenes")
_SPECTRONAUT = Export(
    format="spectronaut",
    title="a Spectronaut report",
    header=("|".join(_PROTEIN_GROUP), ".+pg(ms[12])?quantity"),
    features=_PROTEIN_GROUP,
    value_columns=("*.PG.Quantity", "*.PG.MS2Quantity", "*.PG.MS1Quantity"),
    unit="linear",
    are_intensities=True,
)
_SPECTRONAUT_LONG = replace(
    _SPECTRONAUT,
    header=("rfilename", "|".join(_PROTEIN_GROUP), "pgquantity"),
    rows_are="measurements",
    samples=("rfilename",),
    measures=("pgquantity",),
    ignored="(eg|fg|f|pep)(?!$).*",
    repeats="mean",
)
_METABOLIGHTS = Export(
    format="metabolights",
    title="a MetaboLights table",
    header=("(database)?identifier", "masstocharge|chemicalshift"),
    features=("metaboliteidentification", "description"),
    keys=("masstocharge", "retentiontime", "chemicalshift"),
    annotations=(
        "(database)?identifier|chemicalformula|smiles|inchi|fragmentation|modifications|charge"
        "|taxid|species|database(version)?|reliability|uri|searchengine(score)?|multiplicity"
        "|smallmoleculeabundance.*"
    ),
    unit="linear",
    are_intensities=True,
)
_MWTAB = Export(
    format="mwtab",
    title="an mwTab file",
    header=("samples|binrangeppm",),
    sections=("(ms|nmr)metabolitedatastart", "nmrbinneddatastart"),
    is_report=True,
    is_closed=True,
    features=("samples|binrangeppm",),
    unit="linear",
    are_intensities=True,
)

_MIRDEEP2 = Export(
    format="mirdeep2",
    title="miRDeep2's table of counts",
    header=("mirna", "readcount", "precursor"),
    features=("mirna",),
    value_columns=("*", "*(norm)"),
    annotations="readcount|precursor|total",
    repeats="highest_mean",  # each precursor of a miRNA counts the same reads
    unit="counts",
)
_CUFFLINKS = Export(
    format="cufflinks",
    title="a Cufflinks table of FPKM",
    header=("trackingid", ".*fpkm", ".*conflo"),
    features=("trackingid",),
    measures=("fpkm",),
    value_columns=("*_FPKM",),
    repeats="sum",  # a gene may be split over loci
    unit="linear",
)

EXPORTS = [
    _QPCR,
    _OPENARRAY,
    _BIOMARK,
    _RCC,
    _NANOSTRING,
    _OLINK_QUANTIFIED,
    _OLINK,
    replace(_OLINK_WIDE, title=_OLINK_QUANTIFIED.title, says="quant", unit="linear", log_base=None),
    replace(_OLINK_WIDE, title="an Olink export of Ct", says="ctdata", unit="ct", log_base=None),
    _OLINK_WIDE,
    _SOMASCAN,
    _LUMINEX,
    _BIO_PLEX_LONG,
    _BIO_PLEX,
    _MAXQUANT,
    _FRAGPIPE,
    _TMT_INTEGRATOR,
    _PROTEOME_DISCOVERER,
    _DIANN_REPORT,
    _DIANN,
    _SPECTRONAUT_LONG,
    _SPECTRONAUT,
    _METABOLIGHTS,
    _MWTAB,
    _MIRDEEP2,
    _CUFFLINKS,
]
