//! The pictures that take plain numbers, on usual, huge and degenerate ones.

use std::cell::Cell;
use std::io::{self, Write};

use gauss_core::Names;
use gauss_io::Network;

use super::{colour, heat_map, network, residuals};

/// The text of a picture, which must be small and hold only finite coordinates.
#[track_caller]
fn drawn(draw: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> String {
    let mut bytes = Vec::new();
    draw(&mut bytes).unwrap();
    let text = String::from_utf8(bytes).unwrap();
    let mut tags = text.split('<').filter_map(|rest| Some(rest.split_once('>')?.0));
    assert!(!tags.any(|tag| tag.contains("NaN") || tag.contains("inf")), "{text}");
    assert!(text.len() < 800_000 && text.ends_with("</svg>\n"));
    text
}

/// The cells of a heat map that have this colour.
fn cells_of<'a>(picture: &'a str, fill: &str) -> &'a str {
    picture.split_once(&format!(r#"fill="{fill}" d=""#)).unwrap().1.split('"').next().unwrap()
}

#[test]
fn a_small_heat_map_has_every_name_and_number_in_its_place() {
    let rows = Names::new(["<b>&", "vectors", "algebra"]).unwrap();
    let columns = Names::new(["factor1", "factor2"]).unwrap();
    let values = [[0.31, -0.8], [0.8, -0.001], [f64::NAN, 0.45]];
    let picture = drawn(|out| heat_map(out, "Loadings", &rows, &columns, |i, j| values[i][j]));
    assert_eq!(cells_of(&picture, &colour::signed(-1.0)), "M1 0h1v1h-1z");
    assert_eq!(cells_of(&picture, &colour::signed(1.0)), "M0 1h1v1h-1z");
    assert_eq!(cells_of(&picture, colour::FAINT), "M0 2h1v1h-1z");
    for text in [">&#60;b&#62;&#38;<", ">factor2<", ">−0.80<", ">0.00<"] {
        assert!(picture.contains(text), "{text}");
    }
}

#[test]
fn a_huge_heat_map_is_a_declared_sample_that_keeps_the_diagonal() {
    let (names, visits) = (Names::numbered(20_000), Cell::new(0));
    let covariance = |i: usize, j: usize| {
        visits.set(visits.get() + 1);
        if i == j { 1.0 } else { 0.6 * (i as f64 / 2e3).cos() * (j as f64 / 2e3).cos() }
    };
    let picture = drawn(|out| heat_map(out, "Covariance", &names, &names, covariance));
    assert!(visits.get() == 40_000 && picture.contains("200 of 20000 rows"));
    assert_eq!(cells_of(&picture, &colour::signed(1.0)).matches('M').count(), 200);

    // A fixed stride would see only one sign of these.
    let (rows, columns) = (Names::numbered(200_000), Names::numbered(20));
    let loading = |i: usize, j: usize| f64::from(i / 10_000 == j) * [1.0, -1.0][i % 2];
    let picture = drawn(|out| heat_map(out, "Loadings", &rows, &columns, loading));
    assert!((70..130).contains(&cells_of(&picture, &colour::signed(-1.0)).matches('M').count()));
}

#[test]
fn residuals_fall_on_a_logarithmic_scale() {
    let falling = Vec::from_iter((0..24).map(|sweep| 0.35_f64.powi(sweep)));
    let picture = drawn(|out| residuals(out, "Belief propagation", &falling, Some(1e-10)));
    let heights = picture.split(r#"cy=""#).skip(1).map(|rest| rest.split('"').next().unwrap());
    let heights = Vec::from_iter(heights.map(|height| height.parse::<f64>().unwrap()));
    let step = heights[1] - heights[0];
    assert!(heights.len() == 24 && step > 5.0 && picture.contains(">1e−10<"));
    assert!(heights.windows(2).all(|pair| (pair[1] - pair[0] - step).abs() < 0.25));
}

#[test]
fn degenerate_numbers_still_draw() {
    let long = Vec::from_iter((0..100_000).map(|sweep| 2.0 + f64::from(sweep).sin()));
    for history in [&[][..], &[0.0], &[1.0, f64::NAN, 1e300, f64::INFINITY, 0.0], &long] {
        drawn(|out| residuals(out, "", history, None));
    }
    for (size, value) in [(0, 0.0), (1, 0.0), (2, f64::NAN), (2, 1e308), (2, 1e-300)] {
        let names = Names::numbered(size);
        drawn(|out| heat_map(out, "", &names, &names, |_, _| value));
    }
    for size in [0, 1, 2, 100] {
        let lone = Network { nodes: vec!["a".into(); size], ..Network::default() };
        drawn(|out| network(out, &lone, None));
    }
}

#[test]
fn a_large_network_shows_its_strongest_edges_and_says_so() {
    let count = 10_000;
    let linked = || (0..count).filter(|node| node % 100 > 0);
    let chains = Network {
        nodes: (0..count).map(|node| format!("v{node}")).collect(),
        edges: linked().map(|node| (node - 1, node)).collect(),
        attributes: vec![("r", linked().map(|node| -0.4 * node as f64 / count as f64).collect())],
    };
    let picture = drawn(|out| network(out, &chains, None));
    assert!(picture.contains("The 1188 strongest of 9900 edges") && picture.contains(">v9998<"));
    assert!(picture.contains(&colour::signed(-1.0)) && !picture.contains(">v1<"));
}

#[test]
fn scattered_strong_edges_give_way_to_a_neighbourhood() {
    let side = 100;
    let onward = |at: usize| [(at, at + 1), (at, at + side)];
    let is_inside =
        |&(at, next): &(usize, usize)| next < side * side && (next > at + 1 || next % side > 0);
    let edges = Vec::from_iter((0..side * side).flat_map(onward).filter(is_inside));
    let grid = Network {
        nodes: (0..side * side).map(|node| node.to_string()).collect(),
        attributes: vec![(
            "r",
            (0..edges.len()).map(|edge| 0.2 * ((edge * edge) as f64).sin()).collect(),
        )],
        edges,
    };
    let picture = drawn(|out| network(out, &grid, None));
    assert!(picture.contains("The 300 of 10000 variables that are nearest"));
}
