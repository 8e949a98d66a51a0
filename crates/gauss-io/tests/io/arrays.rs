//! `.npy`.

use gauss_io::{Array, TableOptions, TableReader, write_npy};

pub(crate) fn file(description: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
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
        (file("<f8", "False", "(1,)", &[0; 16]), "one array to a file"),
        (b"1,2,3".to_vec(), "not a .npy file"),
    ] {
        let error = Array::parse(&bytes).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn half_precision_is_exact() {
    let bits = [0x3c00_u16, 0xc100, 0x7bff, 0x0001, 0x0400, 0xfc00].map(u16::to_le_bytes).concat();
    let array = Array::parse(&file("<f2", "False", "(6,)", &bits)).unwrap();
    let tiny = [-24, -14].map(|power| 2_f64.powi(power));
    assert_eq!(array.values, [1.0, -2.5, 65504.0, tiny[0], tiny[1], f64::NEG_INFINITY]);
}

#[test]
fn large_arrays_are_read_whole_or_in_blocks_in_either_order() {
    for (rows, width, fortran) in [(33_000, 35, "False"), (33_000, 35, "True"), (9, 9_000, "True")]
    {
        let place = |at: usize| if fortran == "True" { at % rows * width + at / rows } else { at };
        let data =
            Vec::from_iter((0..rows * width).flat_map(|at| (place(at) as f32).to_le_bytes()));
        let path = crate::saved(".npy", file("<f4", fortran, &format!("({rows}, {width})"), &data));
        let values = Array::read(&path).unwrap().values;
        assert!(values.iter().enumerate().all(|(at, &value)| value == at as f64));

        let options = TableOptions { columns: vec!["3".into(), "1".into()], ..Default::default() };
        let (mut reader, mut picked) =
            (TableReader::open(&path, &options).unwrap(), Vec::<f64>::new());
        while let Some(block) = reader.next_block().unwrap() {
            picked.extend(block);
        }
        assert!(picked.into_iter().eq(values.chunks(width).flat_map(|row| [row[2], row[0]])));
    }
    let data = [0_u8, 4, 2, 6, 1, 5, 3, 7];
    let cube = Array::parse(&file("|u1", "True", "(2, 2, 2)", &data)).unwrap();
    assert_eq!(cube.values, [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
}
