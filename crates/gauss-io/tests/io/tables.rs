//! Delimited text.

use std::io::Cursor;

use gauss_io::{Cell, Error, Table, TableOptions, TableReader, write_csv};
use proptest::prelude::*;

pub(crate) fn read_with(text: impl Into<Vec<u8>>, options: &TableOptions) -> Result<Table, Error> {
    TableReader::from_text(Cursor::new(text.into()), options)?.read_all()
}

pub(crate) fn read(text: impl Into<Vec<u8>>) -> Result<Table, Error> {
    read_with(text, &TableOptions::default())
}

#[test]
fn untidy_tables_give_the_clean_result() {
    let utf16: Vec<u8> =
        "\u{feff}a\tb\r\n1.5\t2\r\n-3\t4\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        "a,b\n1.5,2\n-3,4",
        "\u{feff}a;b\r\n1,5;2\r\n-3;4\r\n",
        "a,b,\r1.5,2,\r,,\r\r-3,4,\r",
        " \"a\" , \"b\"\n 1.5 , \"2\"\n−3,4\n",
        "  a    b\n 1.5   2\n-3     4\n",
        "Marks of 1979\n\na,b\n1.5,2\n-3,4\n",
        "# made by hand, twice\na,b\n1.5,2\n-3,4\n",
        ",a,b\n0,1.5,2\n1,-3,4\n",
        "\"a\" \"b\"\n\"1\" 1.5 2\n\"2\" -3 4\n",
        "day,a,b\n2020-01-01,1.5,2\n2020-01-02,-3,4\n",
    ];
    for text in texts.map(Vec::from).into_iter().chain([utf16]) {
        let table = read(text.clone()).unwrap();
        assert_eq!(
            (table.names.concat(), table.values),
            ("ab".into(), vec![1.5, 2.0, -3.0, 4.0]),
            "{}",
            text.escape_ascii()
        );
    }
}

#[test]
fn what_is_unclear_or_broken_is_named() {
    for (text, message) in [
        (&b"a,b\r\n1,2\r\n\r\n3,x\r\n"[..], "line 4: in column b, \"x\" is not a number"),
        (b"a,b\n1,2\n3", "line 3: the row has 1 cells"),
        (b"a,b\n1,2\n3,4,5\n", "line 3: the row has 3 cells"),
        (b"a,a\n1,2\n", "line 1: several columns are called a"),
        (b"1,2,3\n4,6,5\n", "--no-header"),
        (b"a;b\n1,5;1.000\n", "decimal mark"),
        (b"a,b\n5%,1\n6%,2\n", "line 2: in column a"),
        (b"a,b\n1,inf\n", "not a finite"),
        (b"caf\xe9,b\n1,2\n", "UTF-8"),
        (b"a,b\n", "no rows"),
        (b"h\n1 000\n2 000\n", "line 2: the row has 2 cells"),
    ] {
        let error = read(text).unwrap_err().to_string();
        assert!(error.contains(message), "{}: {error}", text.escape_ascii());
    }
}

#[test]
fn columns_are_chosen_and_rows_come_in_batches() {
    let options = TableOptions {
        columns: vec![" C".into(), "a".into()],
        index: Some("id".into()),
        ..TableOptions::default()
    };
    let mut reader =
        TableReader::from_text(&b"a,id,b,c\n1,7,x,NA\n2,8,y,5\n3,9,z,6\n"[..], &options).unwrap();
    let first = reader.next_batch(2).unwrap().unwrap();
    assert!(first.values[0].is_nan() && first.values[1..] == [1.0, 5.0, 2.0]);
    assert_eq!(reader.next_batch(2).unwrap().unwrap().labels.unwrap(), ["9"]);
    assert!(reader.next_batch(2).unwrap().is_none());
}

#[test]
fn names_are_guarded_and_read_back_unchanged() {
    let names = ["=1+1", "'=x", "a,\"b\"", "@c;d", "<b>&", "-1", "'-2", "x\r\ny", "# z"];
    let text = crate::written(|out| {
        write_csv(out, &names, 2, |row, column| Cell::Number(0.1 * (row + column) as f64))
    });
    assert!(text.starts_with(b"'=1+1,''=x,"));
    let table = read(text).unwrap();
    assert_eq!((table.names, table.values[3]), (names.map(String::from).to_vec(), 0.1 * 3.0));
}

#[test]
fn long_tables_keep_their_order_and_lines_across_blocks() {
    let rows = 70_000;
    let row = |at: usize| format!("\"r\r\n{at}\",{at},{:.40}\r\n", -(at as f64) / 8.0);
    let text = "id,a,b\r\n".to_owned() + &(0..rows).map(row).collect::<String>();
    let expected = Vec::from_iter((0..rows).flat_map(|at| [at as f64, -(at as f64) / 8.0]));
    let table = read(text.clone()).unwrap();
    assert!(table.values == expected && table.labels.unwrap()[69_999] == "r\r\n69999");

    let mut reader =
        TableReader::from_text(Cursor::new(text.clone()), &Default::default()).unwrap();
    let blocks =
        Vec::from_iter(std::iter::from_fn(|| reader.next_block().unwrap().map(<[f64]>::to_vec)));
    assert!(blocks.len() == 3 && blocks.concat() == expected);
    assert_eq!(read(text + "z,1,x").unwrap_err().line, Some(2 * rows as u64 + 2));
}

#[test]
fn endless_rows_are_refused() {
    let commas = TableReader::from_text(Cursor::new(vec![b','; 3_000_000]), &Default::default());
    assert!(commas.err().unwrap().message.contains("limit of 2000000 columns"));
    let letters = TableReader::from_text(std::io::repeat(b'a'), &Default::default());
    assert!(letters.err().unwrap().message.contains("limit of 128 MB"));
}

proptest! {
    #![proptest_config(crate::seeded(3000))]

    #[test]
    fn numbers_are_correctly_rounded(text in "-?[0-9]{1,9}(\\.[0-9]{0,10})?([eE]-?[0-9])?") {
        let table = read(format!("a,b\n{text},0.12345678\n")).unwrap();
        prop_assert_eq!(table.values[0].to_bits(), text.parse::<f64>().unwrap().to_bits());
    }

    #[test]
    fn noise_is_read_or_refused(text in "[ab12,,;\t \"#.\n\n\r]{0,24}") {
        prop_assert!(read(text).map_or_else(
            |error| !error.message.is_empty(),
            |table| table.values.len() == table.rows() * table.names.len()
        ));
    }
}
