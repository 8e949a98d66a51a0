//! Matrix Market.

use gauss_io::{Error, MatrixMarket, write_matrix_market};
use proptest::prelude::*;

fn read(rest: &str) -> Result<Vec<f64>, Error> {
    let matrix = MatrixMarket::parse(&format!("%%MatrixMarket matrix {rest}"))?;
    let sparse = matrix.to_sparse()?;
    let dense = matrix.to_dense()?;
    assert!(
        sparse
            .iter()
            .all(|(&value, (row, column))| dense[row * matrix.columns() + column] == value)
    );
    Ok(dense)
}

#[test]
fn every_form_is_read() {
    for (text, expected) in [
        ("array real general\n2 3\n1\n4\n2\n5\n3\n6\n", &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0][..]),
        ("array integer symmetric\n2 2\n1\n2\n3", &[1.0, 2.0, 2.0, 3.0]),
        (
            "array real skew-symmetric\n3 3\n1\n2\n3\n",
            &[0.0, -1.0, -2.0, 1.0, 0.0, -3.0, 2.0, 3.0, 0.0],
        ),
        ("coordinate real skew-symmetric\n2 2 1\n2 1 5\n", &[0.0, -5.0, 5.0, 0.0]),
        (
            "COORDINATE Real Symmetric\r% note\r\r2 2 2\r1\t2  1d1\r 2 2 +.5 \r",
            &[0.0, 10.0, 10.0, 0.5],
        ),
        ("coordinate real general\n1 2 3\n1 2 1\n1.0e+00 1 7\n1 2 2\n", &[7.0, 3.0]),
    ] {
        assert_eq!(read(text).unwrap(), expected, "{text}");
    }
}

#[test]
fn faults_name_their_line() {
    for (text, message) in [
        ("coordinate pattern general\n1 1 1\n1 1\n", "line 1: the entries must be real"),
        ("coordinate real general\r\n%\r\n2 2\r\n", "line 3: expected the numbers of rows"),
        ("coordinate real general\n2 2 1\n\n3 1 1\n", "line 4: row 3 is outside"),
        ("coordinate real general\n2 2 1\n1 1 nan\n", "line 3: \"nan\" is not a finite"),
        ("coordinate real general\n2 2 1\n1 1 1,5\n", "line 3: expected a row"),
        ("coordinate real general\n2 2 1\n1 1 1 0\n", "line 3: expected a row"),
        ("coordinate real general\n2 2 1\n1 1 1\n2 2 1\n", "line 4: the header declares 1"),
        ("coordinate real general\n2 2 99999999999\n1 1 1\n", "truncated"),
        ("coordinate real general\n2000000000 2000000000 1\n1 1 1\n", "past the limit"),
        ("array real general\n99999999999 99999999999\n", "line 2: a size of"),
    ] {
        let error = read(text).unwrap_err().to_string();
        assert!(error.contains(message), "{text}: {error}");
    }
}

#[test]
fn a_large_file_round_trips_and_keeps_its_line_numbers() {
    let mut matrix = sprs::TriMat::new((90_000, 7));
    (0..90_000).for_each(|row| matrix.add_triplet(row, row % 7, (row as f64).sin() * 1e-300));
    let matrix = matrix.to_csr::<usize>();
    let text =
        String::from_utf8(crate::written(|out| write_matrix_market(out, matrix.view()))).unwrap();
    assert_eq!(MatrixMarket::parse(&text).unwrap().to_sparse().unwrap(), matrix);
    assert_eq!(
        MatrixMarket::parse(&text.replace("\n80000 ", "\nx ")).unwrap_err().line,
        Some(80_002)
    );
}

proptest! {
    #![proptest_config(crate::seeded(2000))]

    #[test]
    fn noise_is_read_or_refused(
        text in "(array|coordinate) real (general|symmetric|skew-symmetric)\n[0-3] [0-3]( [0-3])?(\n[0-3 .e%-]{1,6}){0,5}",
    ) {
        prop_assert!(read(&text).map_or_else(
            |error| !error.message.is_empty(),
            |values| values.iter().all(|x| x.is_finite())
        ));
    }
}

#[test]
fn a_streamed_file_is_read_and_refused_as_its_text_is() {
    let entry = |at: u32| format!("{} {} {:e}\r\n", at % 977 + 1, at % 13 + 1, f64::from(at).sin());
    let text = "%%MatrixMarket matrix coordinate real general\r\n977 13 60000\r\n".to_owned()
        + &(0..60_000).map(entry).collect::<String>();
    let streamed = MatrixMarket::read(&crate::saved(".mtx", &text)).unwrap();
    assert!(
        streamed.to_sparse().unwrap() == MatrixMarket::parse(&text).unwrap().to_sparse().unwrap()
    );
    for last in ["1 1 1", "1 14 1"] {
        let error = MatrixMarket::read(&crate::saved(".mtx", text.clone() + last)).unwrap_err();
        assert_eq!(error.line, Some(60_003));
    }
}
