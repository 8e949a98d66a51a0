//! Excel workbooks.

use std::io::{Cursor, Write};

use gauss_io::{Error, Table, TableOptions, TableReader};

/// A workbook whose sheets, `Notes` and `Data`, have these rows. Style 1 is a date.
pub(crate) fn workbook(notes: &str, data: &str) -> Vec<u8> {
    const LINKS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let link = |id: &str, kind: &str, target: &str| {
        format!(r#"<Relationship Id="{id}" Type="{LINKS}/{kind}" Target="{target}"/>"#)
    };
    let links = |links: String| format!("<Relationships>{links}</Relationships>");
    let sheet = |rows| {
        format!(
            r#"<worksheet><dimension ref="A1:XFD1048576"/><sheetData>{rows}</sheetData></worksheet>"#
        )
    };
    let sheets = r#"<sheet name="Notes" r:id="a"/><sheet name="Data" r:id="b"/>"#;
    let parts = [
        ("_rels/.rels", links(link("w", "officeDocument", "xl/workbook.xml"))),
        (
            "xl/workbook.xml",
            format!(r#"<workbook xmlns:r="{LINKS}"><sheets>{sheets}</sheets></workbook>"#),
        ),
        (
            "xl/_rels/workbook.xml.rels",
            links(
                link("a", "worksheet", "worksheets/a.xml")
                    + &link("b", "worksheet", "worksheets/b.xml"),
            ),
        ),
        (
            "xl/styles.xml",
            r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>"#
                .into(),
        ),
        ("xl/worksheets/a.xml", sheet(notes)),
        ("xl/worksheets/b.xml", sheet(data)),
    ];
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in parts {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Cells such as `B2=1.5`, `B3=word` and `B4=@43831`, which is a date.
pub(crate) fn cells(list: &str) -> String {
    let cell = |(place, value): (&str, &str)| match value.strip_prefix('@') {
        Some(days) => format!(r#"<c r="{place}" s="1"><v>{days}</v></c>"#),
        None if value.parse::<f64>().is_ok() => format!(r#"<c r="{place}"><v>{value}</v></c>"#),
        None => format!(r#"<c r="{place}" t="inlineStr"><is><t>{value}</t></is></c>"#),
    };
    let cells = list.split(' ').filter_map(|entry| entry.split_once('=')).map(cell);
    format!("<row>{}</row>", cells.collect::<String>())
}

fn read(notes: &str, data: &str, sheet: Option<&str>) -> Result<Table, Error> {
    let options =
        TableOptions { sheet: sheet.map(Into::into), is_series: true, ..Default::default() };
    TableReader::open(&crate::saved(".xlsx", workbook(notes, data)), &options)?.read_all()
}

#[test]
fn a_sheet_reads_like_its_csv() {
    let data =
        cells("B2=Title B4=day C4=a,\"b D4=c B5=@43831 C5=0.1 D5=NA B7=@43833.5 C7=3 D7=1e-300");
    let notes = cells("A1=n A2=7 A3=8");
    for (notes, sheet) in
        [(cells("A1=Cover").as_str(), None), (&notes, Some(" data")), (&notes, Some("2"))]
    {
        let table = read(notes, &data, sheet).unwrap();
        assert_eq!(table.names, ["a,\"b", "c"]);
        assert_eq!(format!("{:?}", table.values), "[0.1, NaN, NaN, NaN, 3.0, 1e-300]");
        assert_eq!(table.labels.unwrap(), ["2020-01-01", "", "2020-01-03 12:00:00"]);
    }
    assert!(
        read(&notes, &data, None).unwrap().notes[0].contains("--sheet chooses among Notes, Data")
    );
    assert!(read(&notes, &data, Some("3")).unwrap_err().message.contains("no sheet"));
}

#[test]
fn faults_and_huge_sheets_are_refused() {
    for (data, message) in [
        (cells("A3=a A4=1 A5=x"), "line 5: in column a"),
        (cells("A1=a XFD1048576=1"), "limit of 50000000 cells"),
        (cells("A2=a A1=1"), "out of order"),
        (
            cells("A1=a") + r#"<row><c r="A2"><f>1+1</f><v></v></c></row>"#,
            "line 2: in column 1, a formula",
        ),
        (" ".repeat(40 << 20), "unpacks to 40 MB"),
    ] {
        let error = read("", &data, None).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}
