import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ring.errors import InputError
from ring.report.verdicts import Verdict, read_verdicts

BAGS = {name: Path("/absent") / name for name in ("küche", "007.mcap")}
EXPECTED = {"küche": Verdict(True, 2, 40), "007.mcap": Verdict(False, 0, None)}
HEADER = "bag,success,collisions,shortest_steps\n"
PLAIN = HEADER + "küche,yes,2,40\n007.mcap,no,0,\n"


def read(folder, content, bags=BAGS, name="verdicts.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_verdicts(folder / name, bags)


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.replace("ü", "u\u0308"),
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.replace("\n", "\r").encode("cp1252"),
        PLAIN.replace(",", "\t").encode("utf-16"),
        "sep=;\nTrials, day 1;;;\n;;;\nBag;Success;Collisions;Shortest steps\n"
        "Küche;WAHR;2,00;40,0\n7;FALSCH;0;-\n;;;\n",
        ',notes,"Success? (y/n)",BAG ,collisions,shortest-steps\n'
        ',"slow,\nthen ""fine""",Y,C:\\bags\\küche\\,2,40\n'
        ",, N , /home/me/007.mcap,0.0,#N/A\n",
        HEADER + "küche,1E+00,2.00E+00,4e1\n007,0E+00,0E+00,\n",
        HEADER + "# morning\nküche,✔️,2,40\n" + HEADER + "007,0,0\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, content) == (EXPECTED, [])


def test_every_sheet_of_a_workbook_that_has_the_header_is_read(tmp_path):
    def cell(value):
        kind = {str: "string", bool: "boolean", int: "float"}[type(value)]
        attribute = {str: "string-value", bool: "boolean-value", int: "value"}[type(value)]
        return f'<table:table-cell office:value-type="{kind}" office:{attribute}="{str(value).lower()}"/>'

    def sheet(name, *rows):
        lines = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
        return f'<table:table table:name="{name}">{lines}</table:table>'

    header = HEADER.strip().split(",")
    sheets = (
        sheet("notes", ["hello"])
        + sheet("a", header, ["küche", True, 2, 40])
        + sheet("b", header, [7, False, 0])
    )
    with zipfile.ZipFile(tmp_path / "verdicts.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f"<office:spreadsheet>{sheets}</office:spreadsheet>")
    assert read_verdicts(tmp_path / "verdicts.ods", BAGS) == (EXPECTED, [])


def write_xlsx(path, cells):
    rows = "".join(
        f'<row><c r="{name}" t="inlineStr"><is><t>{text}</t></is></c></row>' for name, text in cells
    )
    relationship = '<Relationships><Relationship Id="r" Type="{}" Target="{}"/></Relationships>'
    schema = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    with zipfile.ZipFile(path, "w") as workbook:
        workbook.writestr("_rels/.rels", relationship.format(f"{schema}/officeDocument", "xl/workbook.xml"))
        workbook.writestr(
            "xl/workbook.xml",
            f'<workbook xmlns:r="{schema}"><sheets><sheet name="s" r:id="r"/></sheets></workbook>',
        )
        workbook.writestr(
            "xl/_rels/workbook.xml.rels", relationship.format(f"{schema}/worksheet", "worksheets/s.xml")
        )
        workbook.writestr("xl/worksheets/s.xml", f"<worksheet><sheetData>{rows}</sheetData></worksheet>")
    return path


@pytest.mark.parametrize(
    ("stray_cell", "expected_message"),
    [("Z1048576", "over 256 MB"), ("XFD1048576", "over 256 MB|Cell limit"), ("Z40000", "reaches row 40,000")],
)
def test_workbook_with_a_distant_cell_is_rejected(tmp_path, stray_cell, expected_message):
    texts = ["bag", "success", "collisions", "küche", "yes", "2"]
    cells = list(zip(["A1", "B1", "C1", "A2", "B2", "C2"], texts, strict=True))
    assert read_verdicts(write_xlsx(tmp_path / "a.xlsx", cells), BAGS)[0] == {"küche": Verdict(True, 2, None)}
    with pytest.raises(InputError, match=expected_message):
        read_verdicts(write_xlsx(tmp_path / "b.xlsx", [*cells, (stray_cell, "x")]), BAGS)


def test_whatever_is_left_out_is_named(tmp_path):
    verdicts, (unnamed, unjudged) = read(tmp_path, HEADER + "küche,yes,2,40\n,FALSE,,\nTotal,1,2,40\n")
    assert list(verdicts) == ["küche"]
    assert unnamed.endswith("row 3 and 1 more")
    assert unjudged.endswith("verdict: 007.mcap")


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (HEADER + "küche,done,0\n", "row 2: success is 'done'"),
        (HEADER + "küche,x,0\n", "success is 'x'"),
        (HEADER + "\nküche,,0\n", "row 3: success is empty"),
        (HEADER + "küche,yes,\n", "collisions is empty"),
        (HEADER + "küche,yes,-1\n", "0 or more"),
        (HEADER + "küche,yes,1.5\n", "whole number"),
        (HEADER + "küche,yes,1.5E+00\n", "whole number"),
        (HEADER + "küche,yes,1E+999\n", "whole number"),
        (HEADER + "küche,yes,0,1.000\n", "shortest_steps is '1.000'"),
        (HEADER + "küche,yes,0,0\n", "1 or more"),
        (HEADER + "küche,yes,2,0,40\n", "more cells"),
        (HEADER + "kueche,yes,0\n", "nearest name is 'küche'"),
        (PLAIN + "7,yes,0\n", "row 4: '007.mcap' already has a verdict, in .* row 3"),
        (HEADER + '"küche,yes,0\n007,no,0\n', "row 2: check its quotation marks"),
        ("bag;success\nküche;yes\n", "no column collisions"),
        ("bag,success,collisions,Success\nküche,yes,0,no\n", "success twice"),
        (HEADER, "no rows"),
        ("", "no column bag"),
        (b"PK\3\4\0\0\x81\xff", "as text"),
        pytest.param("a" * 2_000_001, "2 MB", id="large"),
    ],
)
def test_doubt_is_refused_with_its_place(tmp_path, content, named):
    with pytest.raises(InputError, match=named):
        read(tmp_path, content)


def test_a_name_that_fits_two_bags_is_refused(tmp_path):
    bags = {name: Path("/absent") / name for name in ("monday/a", "tuesday/a", "Run", "run")}
    assert list(read(tmp_path, HEADER + "tuesday/a,1,0\nRun,1,0\nrun,1,0\n", bags)[0]) == [
        "tuesday/a",
        "Run",
        "run",
    ]
    with pytest.raises(InputError, match="'monday/a', 'tuesday/a'"):
        read(tmp_path, HEADER + "a,1,0\n", bags)


@given(st.integers(0, len(PLAIN)), st.binary(max_size=6))
def test_a_damaged_table_gives_verdicts_or_a_message(tmp_path_factory, at, noise):
    name = "t.csv"
    content = PLAIN.encode()[:at] + noise + PLAIN.encode()[at:]
    try:
        assert read(tmp_path_factory.getbasetemp(), content, name=name)[0].keys() <= BAGS.keys()
    except InputError as error:
        assert name in str(error)


def test_text_named_as_a_workbook_is_rejected(tmp_path):
    with pytest.raises(InputError, match=r"t\.xlsx cannot be read as a workbook: Cannot detect"):
        read(tmp_path, PLAIN, name="t.xlsx")


@pytest.mark.parametrize("text", ["1\xa0250", "１２５０", "1.25E+03", '"1,250E+03"'])
def test_count_is_parsed_in_each_unambiguous_spelling(tmp_path, text):
    assert read(tmp_path, f"{HEADER}küche,yes,0,{text}\n")[0] == {"küche": Verdict(True, 0, 1250)}
