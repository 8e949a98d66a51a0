//! `.npy`.

use gauss_io::{Array, write_npy};

fn file(description: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header =
        format!("{{'descr': '{description}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
        .concat()
}

#[test]
fn order_and_byte_order_are_honoured() {
    let data = [1_i16, 4, 2, 5, 3, -6].map(i16::to_be_bytes).concat();
    let array = Array::parse(&file(">i2", "True", "(2, 3)", &data)).unwrap();
    assert_eq!(array, Array { shape: vec![2, 3], values: vec![1.0, 2.0, 3.0, 4.0, 5.0, -6.0] });
    let copy = crate::written(|out| write_npy(out, &array.shape, array.values.iter().copied()));
    assert_eq!(Array::parse(&copy).unwrap(), array);
}

#[test]
fn broken_files_are_refused() {
    for (bytes, message) in [
        (file("<f8", "False", "(3,)", &[0; 16]), "truncated"),
        (file("<f8", "False", "(9000000000,)", &[]), "truncated"),
        (file("<f8", "False", "(9000000000, 9000000000)", &[]), "impossible"),
        (file("<c16", "False", "(1,)", &[0; 16]), "save it as float64"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(), "truncated"),
        (b"1,2,3".to_vec(), "not a .npy file"),
    ] {
        let error = Array::parse(&bytes).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}
