"""Where the makers of references publish them, and on what terms."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Published:
    type: str
    release: str | None  # None where the address always gives the newest
    url: str
    terms: str
    is_open: bool = True
    # For an address that ends in a slash: what the file is called in that folder's listing.
    listed_as: str | None = None
    # For a server that offers none of Python's. Its certificate is verified all the same.
    extra_cipher: str | None = None


def _msigdb(collection: str) -> Published:
    folder = "https://data.broadinstitute.org/gsea-msigdb/msigdb/release/2025.1.Hs"
    terms = (
        "CC BY 4.0, as part of MSigDB: https://www.gsea-msigdb.org/gsea/msigdb_license_terms.jsp"
    )
    url = f"{folder}/{collection}.v2025.1.Hs.symbols.gmt"
    return Published("gene_sets", "MSigDB 2025.1", url, terms)


def _restricted(
    type: str, release: str, url: str, maker: str, extra_cipher: str | None = None
) -> Published:
    terms = f"Not under an open licence. For any use but academic research, ask {maker}"
    return Published(type, release, url, terms, is_open=False, extra_cipher=extra_cipher)


_MIRBASE = "Public domain: https://www.mirbase.org/"
_DIANA = "https://dianalab.e-ce.uth.gr"

SOURCES = {
    "mirbase": Published(
        "mirna_names", None, "https://www.mirbase.org/download/hsa.gff3", _MIRBASE
    ),
    "mirbase-aliases": Published(
        "mirna_names",
        None,
        "https://www.mirbase.org/download/CURRENT/database_files/mirna_mature.txt",
        _MIRBASE,
    ),
    "hgnc": Published(
        "gene_names",
        None,
        "https://storage.googleapis.com/public-download-files/hgnc/tsv/tsv/hgnc_complete_set.txt",
        "CC0: https://www.genenames.org/",
    ),
    "reactome": Published(
        "gene_sets",
        None,
        "https://reactome.org/download/current/ReactomePathways.gmt.zip",
        "CC0: https://reactome.org/license",
    ),
    "wikipathways": Published(
        "gene_sets",
        None,
        "https://data.wikipathways.org/current/gmt/",
        "CC0: https://www.wikipathways.org/",
        listed_as=r"wikipathways-\d{8}-gmt-Homo_sapiens\.gmt",
    ),
    "go-bp": _msigdb("c5.go.bp"),
    "go-cc": _msigdb("c5.go.cc"),
    "go-mf": _msigdb("c5.go.mf"),
    "hallmark": _msigdb("h.all"),
    "kegg": _restricted(
        "gene_sets",
        "2021, from Enrichr",
        "https://maayanlab.cloud/Enrichr/geneSetLibrary?mode=text&libraryName=KEGG_2021_Human",
        "Kanehisa Laboratories: https://www.kegg.jp/kegg/legal.html",
    ),
    "mirtarbase": _restricted(
        "targets",
        "10.0",
        "https://awi.cuhk.edu.cn/miRTarBase/downloads/files/10.0/hsa_MTI.csv",
        "its makers: https://awi.cuhk.edu.cn/miRTarBase/",
        extra_cipher="AES128-GCM-SHA256",
    ),
    "tarbase": _restricted(
        "targets",
        "9.0",
        f"{_DIANA}/tarbasev9/data/Homo_sapiens_TarBase-v9.tsv.gz",
        f"the DIANA lab: {_DIANA}/tarbasev9",
    ),
    "targetscan": _restricted(
        "targets",
        "8.0",
        "https://www.targetscan.org/vert_80/vert_80_data_download/"
        "Predicted_Targets_Context_Scores.default_predictions.txt.zip",
        "the Whitehead Institute: https://www.targetscan.org/",
    ),
    "microcosm": _restricted(
        "targets",
        "5",
        "https://ftp.ebi.ac.uk/pub/databases/microcosm/v5/arch.v5.txt.homo_sapiens.zip",
        "EMBL-EBI: https://www.ebi.ac.uk/about/terms-of-use",
    ),
    "microt": _restricted(
        "targets",
        "2023",
        f"{_DIANA}/microt_webserver_downloads/flat_files/interactions_human.microT.mirbase.txt.gz",
        f"the DIANA lab: {_DIANA}/microt_webserver",
    ),
    "hmdd": _restricted(
        "diseases",
        "4.0",
        "https://www.cuilab.cn/static/hmdd3/data/alldata_v4.txt",
        "the Cui lab: https://www.cuilab.cn/hmdd",
    ),
}
