//! Every reader on clean, untidy and broken files.

mod arrays;
mod layouts;
mod matrix_market;
mod mutations;
mod tables;
#[cfg(feature = "xlsx")]
mod workbooks;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn written(write: impl FnOnce(&mut dyn std::io::Write) -> std::io::Result<()>) -> Vec<u8> {
    let mut bytes = Vec::new();
    write(&mut bytes).unwrap();
    bytes
}

/// A file that lasts as long as the result.
fn saved(suffix: &str, bytes: impl AsRef<[u8]>) -> tempfile::TempPath {
    let path = tempfile::NamedTempFile::with_suffix(suffix).unwrap().into_temp_path();
    std::fs::write(&path, bytes).unwrap();
    path
}

#[test]
fn names_stay_text_in_graphs() {
    let network = gauss_io::Network {
        nodes: vec!["<b>&".into(), r#"a\"];"#.into()],
        edges: vec![(0, 1)],
        attributes: vec![("r", vec![-0.5])],
    };
    let graphml = String::from_utf8(written(|out| network.write_graphml(out))).unwrap();
    assert!(
        graphml.contains(">&#60;b&#62;&#38;<") && graphml.contains(r#"<data key="r">-0.5</data>"#)
    );
    let dot = String::from_utf8(written(|out| network.write_dot(out))).unwrap();
    assert!(dot.contains(r#"n1 [label="a\\&#34;];"];"#), "{dot}");
}
