//! What is taken as a title, a header or labels.

use gauss_io::{TableOptions, read_named_cells};

use crate::tables::{read, read_with};

#[test]
fn labels_and_titles_are_never_data_and_never_silent() {
    for (text, labels, note) in [
        (
            "a,date,b\n1.5,2020-01-01,2\n-3,2020-01-02,4\n",
            "2020-01-01 2020-01-02",
            "date was taken",
        ),
        ("Survey\nnote,a,b\nx; y,1.5,2\nu; v,-3,4\n", "x; y u; v", "skipped as a title"),
        ("Date,a,b\n43831,1.5,2\n43832,-3,4\n", "43831 43832", "Date was taken"),
        ("a,b,PatientID\n1.5,2,17\n-3,4,9\n", "17 9", "PatientID was taken"),
        ("id,a,b\n1e5,1.5,2\nA7,-3,4\n", "1e5 A7", "id was taken"),
        (",day,a,b\n0,Mon,1.5,2\n1,Tue,-3,4\n", "Mon Tue", "first column was skipped"),
        ("who,a,b,remarks\nx,1.5,2,\ny,-3,4, \"late, ill\"\n", "x y", "remarks was skipped"),
        ("Marks of 1979\n a  b\n1.5  2\n-3   4\n", "", "line 1 was skipped"),
        ("Marks, all\n\na,b\n1.5,2\n-3,4\n", "", "line 1 was skipped"),
        ("Marks\nby hand\nin May\na;b\n1,5;2\n-3;4\n", "", "lines 1 to 3"),
        ("Marks,,,\n,,,\n,a,,b\n,1.5,,2\n,-3,,4\n", "", "line 1 was skipped"),
        ("a\tb\n1,5\t2\n\t\n-3\t4\n", "", "empty cells was skipped"),
        ("a,b,notes\n1.5,2,x;y\n-3,4,u;v\n", "x;y u;v", "notes was taken"),
        ("a, b\n1.5,\t2\n-3,\t4\n", "", ""),
        ("a|b\n1.5|2\n-3|4\n", "", ""),
        ("\"a\" \"b\"\n\"1\" 1,5 2\n\"2\" -3,0 4\n", "1 2", "first column was taken"),
        ("# a b\n1.5 2\n-3 4\n", "", ""),
    ] {
        let table = read(text).unwrap_or_else(|error| panic!("{text}: {error}"));
        assert_eq!(
            (table.names.concat(), table.values),
            ("ab".into(), vec![1.5, 2.0, -3.0, 4.0]),
            "{text}"
        );
        assert_eq!(table.labels.unwrap_or_default().join(" "), labels, "{text}");
        assert!(table.notes.concat().contains(note), "{text}: {:?}", table.notes);
    }
}

#[test]
fn a_first_row_of_data_is_not_lost() {
    let table = read("5.1,3.5,setosa\n4.9,3,setosa\n").unwrap();
    assert_eq!((table.has_header, table.values), (false, vec![5.1, 3.5, 4.9, 3.0]));
    for (text, message) in [
        ("5,x,7\n1,2,3\n", "--no-header"),
        ("land,2019,2020,2021\nx,1,5,3\ny,2,4,3\n", "--header"),
        ("a,b,c\nkg,cm,s\n1,2,4\n", "line 2: in column a"),
        ("who,a\nx,1\ny,2\nTotal,3\n", "line 4: this row is called Total"),
        ("who,a\nx,1\ny,2\nMean,1.5\nSD,0.5\n", "line 4: this row is called Mean"),
        ("a,b\n1,2\n4,5\n2,9\n5,1\n12,17\n", "line 6: the last row is the sum"),
        ("land,2000,2005\nx,1,5\ny,2,4\n", "--header"),
        ("400.5,410,420\n1,5,2\n2,4,1\n3,3,3\n", "--header"),
        ("n,a\n\"p,1\nq,4\n\"r,2\n", "line 2: a quote is never closed"),
        ("a,b\n1.5,2,3\n4,5,7\n", "line 2: the row has 3 cells"),
        ("a,b\n\"1,937\",2\n", "thousands"),
        ("a,b\n1,\"2\n3,4\n", "line 2: a quote is never closed"),
        ("a;b\n963;5\n1.120;6\n", "line 3: the decimal mark is unclear"),
        ("a\0,\0b\0", "utf-16le"),
    ] {
        let error = read(text).unwrap_err().to_string();
        assert!(error.contains(message), "{text}: {error}");
    }
}

#[test]
fn what_the_caller_expects_settles_what_is_unclear() {
    let series = TableOptions { is_series: true, ..TableOptions::default() };
    let years = "year,y\n1871,5\n,\n1873,7\n";
    assert_eq!(read_with(years, &series).unwrap().rows(), 3);
    assert_eq!(read_with(years, &series).unwrap().names, ["y"]);
    assert_eq!(read(years).unwrap().names, ["year", "y"]);
    let with_columns = |count| TableOptions { expected_columns: Some(count), ..series.clone() };
    assert_eq!(read_with(years, &with_columns(2)).unwrap().names, ["year", "y"]);
    assert_eq!(read_with("y\n7,5\n8\n6,25\n", &with_columns(1)).unwrap().values, [7.5, 8.0, 6.25]);
    let titled = read_with("Flow\nyear,y\n1871,5\n1872,7\n", &with_columns(1));
    assert_eq!(titled.unwrap().values, [5.0, 7.0]);
    assert_eq!(read_with("y\n5\n\n7\n", &series).unwrap_err().line, Some(3));

    let with_rows = |count| TableOptions { expected_rows: Some(count), ..series.clone() };
    assert_eq!(read_with("0\n0\n1\n", &with_rows(3)).unwrap().values, [0.0, 0.0, 1.0]);
    assert_eq!(read_with("0\n0\n1\n", &with_rows(2)).unwrap_err().line, Some(1));
    let square = TableOptions { is_square: true, ..TableOptions::default() };
    for text in ["0,1\n1,0\n", "0,1\n0,1\n1,0\n"] {
        assert_eq!(read_with(text, &square).unwrap().values, [0.0, 1.0, 1.0, 0.0]);
    }
}

#[test]
fn an_encoding_is_named_and_never_guessed() {
    let text = &b"caf\xe9,b\n1,2\n"[..];
    let named = |label: &str| TableOptions { encoding: Some(label.into()), ..Default::default() };
    assert_eq!(read_with(text, &named("latin1")).unwrap().names[0], "café");
    assert!(read_with(text, &named("utf-8")).unwrap_err().message.contains("--encoding"));
    assert!(read_with(text, &named("klingon")).unwrap_err().message.contains("no encoding"));
}

#[test]
fn small_tables_are_as_forgiving_as_large_ones() {
    for text in [
        "name,value\na,1.5\nb,2\n",
        "Seen today\r\n\r\nValue;Variable;\r\n1,5;a;\r\n;;\r\n2;b;\r\n",
        "a 1.5\nb 2\n",
        "\"x\"\n\"a\" 1.5\n\"b\" 2\n",
        ",0\na,1.5\nb,2\n",
        "\"name\" \"value\"\n\"1\" \"a\" 1.5\n\"2\" \"b\" 2\n",
    ] {
        let rows = read_named_cells(
            &crate::saved(".csv", text),
            &["name"],
            &["value"],
            &TableOptions::default(),
        )
        .unwrap();
        let found = Vec::from_iter(rows.iter().map(|row| (row.names[0].as_str(), row.numbers[0])));
        assert_eq!(found, [("a", 1.5), ("b", 2.0)], "{text}");
    }
    let misspelt = read_named_cells(
        &crate::saved(".csv", "from,too\na,b\n"),
        &["from", "to"],
        &[],
        &TableOptions::default(),
    );
    assert!(misspelt.unwrap_err().message.contains("from,to"));
}

#[test]
fn groups_are_words_or_numbers_with_or_without_a_header() {
    let read = |text: &str| {
        gauss_io::read_groups(&crate::saved(".csv", text), 4, &TableOptions::default())
            .map_err(|error| error.to_string())
    };
    for text in [
        "a\na\nb\nb\n",
        "run\nleft hand\nleft hand\nright hand\nright hand\n",
        "1\n1.0\n2\n2\n",
        "0\n0\n0\n1\n1\n",
        "7,7,3,3\n",
        ",run\n0,a\n1,a\n2,b\n3,b\n",
        "\"x\"\n\"1\" \"a\"\n\"2\" \"a\"\n\"3\" \"b\"\n\"4\" \"b\"\n",
        "subject group\ns0 a\ns0 a\ns1 b\ns2 b\n",
        "scan;Group\n1;a\n2;a\n3;b\n4;b\n",
    ] {
        assert_eq!(read(text), Ok(vec![0, 0, 1, 1]), "{text}");
    }
    for (text, message) in [
        ("run\n1\n1\n2\n", "3 labels under what looks like the header run"),
        ("a\na\nb\nb\nb\n", "5 labels, but there are 4 rows"),
        ("a\na\nNA\nb\n", "line 3: the group is missing"),
        ("scan,run\n1,a\n2,a\n3,b\n4,b\n", "call the one to use group"),
    ] {
        assert!(read(text).unwrap_err().contains(message), "{text}");
    }
}

#[test]
fn pandas_and_r_mark_a_header_of_numbers() {
    for text in [",400,410\n0,1.5,2\n1,-3,4\n", "\"400\",\"410\"\n1.5,2\n-3,4\n"] {
        let table = read(text).unwrap();
        assert_eq!(
            (table.names.concat(), table.values),
            ("400410".into(), vec![1.5, 2.0, -3.0, 4.0])
        );
    }
    assert_eq!(read("\"x\"\n\"1\" 1120\n\"2\" 1160\n").unwrap().values, [1120.0, 1160.0]);
}

#[test]
fn totals_are_noticed_across_batches_and_told_from_categories() {
    let text = b"a,b\n1,2\n4,5\n2,9\n5,1\n12,17\n";
    let mut reader = gauss_io::TableReader::from_text(&text[..], &TableOptions::default()).unwrap();
    reader.next_batch(3).unwrap();
    assert!(reader.next_block().unwrap_err().message.contains("the sum of the others"));
    assert_eq!(read("rating,a\nAverage,1\nGood,5\nPoor,2\nAverage,3\n").unwrap().rows(), 4);
}

#[test]
fn a_title_with_as_many_commas_as_the_decimals_is_still_a_title() {
    let table = read("Survey, wave 1, 2020\n1,5;2,25;3\n2,5;1,5;7\n").unwrap();
    assert_eq!(table.values, [1.5, 2.25, 3.0, 2.5, 1.5, 7.0]);
}
