//! Many long measurements or constraints, which may go inside J or stay beside it.

use gauss_tests::bridge;
use gauss_tests::claims::conditioning::answer_error;
use gauss_tests::generate::{Problem, Random, Study, grid_edges, laplacian};
use gauss_tests::oracle;

fn grid(sides: [usize; 2]) -> Study {
    let n = sides[0] * sides[1];
    let (precision, potential) = (laplacian(n, &grid_edges(&sides), 0.1), Random::new(0).vector(n));
    Study::new(Problem { sizes: vec![1; n], precision, potential })
}

fn edge_count(study: &Study) -> usize {
    let (model, evidence) = bridge::study(study);
    model.condition(&evidence).unwrap().model().graph().edge_count()
}

#[test]
fn the_margins_of_a_grid_leave_it_sparse() {
    let (side, mut random) = (100, Random::new(1));
    let mut study = grid([side; 2]);
    let is_in = |line: usize, at: usize| [at / side, side + at % side].contains(&line);
    study.design = oracle::matrix(2 * side, side * side, |line, at| f64::from(is_in(line, at)));
    (study.measured, study.noise) = (random.vector(2 * side), vec![1.0; 2 * side]);
    assert_eq!(edge_count(&study), 2 * side * (side - 1));
}

#[test]
fn more_full_rows_than_variables_go_inside() {
    let (mut study, mut random) = (grid([8, 9]), Random::new(2));
    study.design = random.matrix(600, 72);
    (study.measured, study.noise) = (random.vector(600), vec![2.0; 600]);
    random.measure(&mut study, 5, 3);
    assert!(edge_count(&study) == 72 * 71 / 2 && answer_error(&study) < 1e-10);
}
