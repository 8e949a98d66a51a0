//! Seeded mutations of valid files, each of which must be read or refused, and never panic.
//! `MUTATIONS=1000000 cargo test -p gauss-io --all-features mutations` searches for longer.

use std::io::Cursor;

use gauss_io::{Array, MatrixMarket, TableOptions, TableReader, read_named_cells};
use proptest::prelude::*;
use proptest::sample::{Index, select};

const PIECES: &[&str] = &[
    "",
    "\n",
    "\r",
    "\r\n",
    "\"",
    ",",
    ";",
    "\t",
    " ",
    "#",
    "%",
    "-",
    ".",
    "0",
    "1",
    "e",
    "x",
    "NA",
    "inf",
    "1e999",
    "4294967296",
    "99999999999999999999",
    "\u{feff}",
    "é",
    "[",
    "{",
    "(",
    ")",
    "'",
];

/// One of the `seeds`, with a few runs of bytes replaced, repeated or changed.
fn mutated<Seed: AsRef<[u8]>>(seeds: &[Seed]) -> impl Strategy<Value = Vec<u8>> + use<Seed> {
    let seeds = Vec::from_iter(seeds.iter().map(|seed| seed.as_ref().to_vec()));
    let edit = (any::<Index>(), 0..6_usize, select(PIECES), any::<u8>());
    (select(seeds), prop::collection::vec(edit, 1..6)).prop_map(|(mut bytes, edits)| {
        for (place, length, piece, byte) in edits {
            let start = place.index(bytes.len() + 1);
            let run = start..bytes.len().min(start + length);
            let new = match byte % 8 {
                0 => bytes[run.clone()].repeat(3),
                1 => vec![byte; run.len()],
                _ => piece.into(),
            };
            bytes.splice(run, new);
        }
        bytes
    })
}

const TABLES: &[&str] = &[
    "Title\n\nid,a,b\nx,1.5,2\ny,NA,-4e1\n",
    "a;b;\r\n1,5;2;\r\n;;\r\n3;4;\r\n",
    "\"a\" \"b\"\n\"1\" 1.5 2\n\"2\" -3 4\n",
    "1\n0.5,1\n0.2,0.3,1\n",
    "# a b\n1 2\n",
    "name,value\na,1\n",
];

fn count(share: u32) -> u32 {
    std::env::var("MUTATIONS").map_or(4000, |count| count.parse().unwrap()) / share
}

proptest! {
    #![proptest_config(crate::seeded(count(1)))]

    #[test]
    fn tables(bytes in mutated(TABLES), flags: [bool; 5], header: Option<bool>) {
        let options = TableOptions {
            is_series: flags[0],
            is_square: flags[1],
            expected_columns: flags[2].then_some(1),
            expected_cells: flags[3].then_some(2),
            group: flags[4].then(|| "a".into()),
            header,
            ..TableOptions::default()
        };
        if let Ok(table) = TableReader::from_text(Cursor::new(bytes), &options).and_then(TableReader::read_all) {
            prop_assert_eq!(table.values.len(), table.rows() * table.names.len());
            prop_assert!(table.labels.iter().chain(&table.groups).all(|texts| texts.len() == table.rows()));
            prop_assert!(!table.values.iter().any(|value| value.is_infinite()));
        }
    }

    #[test]
    fn matrices(bytes in mutated(&[
        "%%MatrixMarket matrix coordinate real symmetric\n3 3 3\n1 1 2\n2 1 -1\n3 3 2.5D0\n",
        "%%MatrixMarket matrix array real skew-symmetric\n%\n3 3\n1\n2\n3\n",
        "%%MatrixMarket matrix array integer general\n2 1\n1\n2\n",
    ])) {
        if let Ok(matrix) = MatrixMarket::parse(&String::from_utf8_lossy(&bytes))
            && matrix.rows() * matrix.columns() < 10_000
        {
            let (sparse, dense) = (matrix.to_sparse().unwrap(), matrix.to_dense().unwrap());
            prop_assert!(sparse.iter().all(|(&value, (i, j))| dense[i * matrix.columns() + j] == value));
        }
    }

    #[test]
    fn arrays(bytes in mutated(&[
        crate::arrays::file("<f8", "False", "(2,)", &[7; 16]),
        crate::arrays::file(">i2", "True", "(2, 3, 1)", &[7; 12]),
        crate::arrays::file("<f2", "True", "(0, 3)", &[]),
    ])) {
        if let Ok(array) = Array::parse(&bytes) {
            prop_assert_eq!(array.values.len(), array.shape.iter().product::<usize>());
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded(count(10)))]

    #[test]
    fn small_tables(bytes in mutated(TABLES)) {
        let rows = read_named_cells(&crate::saved(".csv", bytes), &["name"], &["value"], &TableOptions::default());
        prop_assert!(rows.iter().flatten().all(|row| row.numbers[0].is_finite()));
    }

    #[cfg(feature = "xlsx")]
    #[test]
    fn sheets(rows in mutated(&[crate::workbooks::cells("A1=day B1=a A2=@43831.5 B2=1 A4=@7 B4=2")])) {
        let path = crate::saved(".xlsx", crate::workbooks::workbook("", &String::from_utf8_lossy(&rows)));
        if let Ok(table) = TableReader::open(&path, &TableOptions::default()).and_then(TableReader::read_all) {
            prop_assert_eq!(table.values.len(), table.rows() * table.names.len());
        }
    }
}
