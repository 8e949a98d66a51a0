//! Claims about learning a graph from data.

use std::path::Path;

use gauss_bp::{BeliefPropagation, Options};
use gauss_core::faer::{Mat, MatRef};
use gauss_io::{TableOptions, TableReader};
use gauss_learn::{GraphFit, GraphicalLasso, Moments};

use super::{Claim, over_seeds};
use crate::bridge::{self, mat, moments_error};
use crate::generate::{Random, grid_edges};
use crate::oracle::{self, Normal, error};

const BUTTERFLY: [(usize, usize); 6] = [(0, 1), (0, 2), (1, 2), (2, 3), (2, 4), (3, 4)];

pub(super) fn claims() -> Vec<Claim> {
    vec![
        Claim::at_most(
            1e-3,
            "the exam marks give Whittaker's butterfly, with his deviance of 0.895",
            || {
                let fit = marks();
                let is_butterfly = fit.model().graph().edges().eq(BUTTERFLY);
                if is_butterfly {
                    (fit.deviance.unwrap().statistic - 0.895).abs()
                } else {
                    f64::INFINITY
                }
            },
        ),
        Claim::at_most(
            1e-6,
            "Frets' four-cycle matches the data on its edges, with deviance 0.74984",
            frets,
        ),
        Claim::at_most(
            0.0,
            "a planted graph is recovered from draws (count of wrong edges)",
            || over_seeds(3, planted),
        ),
        Claim::at_most(
            1e-9,
            "BP on a learned model equals dense conditioning",
            propagation_on_the_butterfly,
        ),
    ]
}

fn case(folder: &str) -> Moments {
    Moments::from_rows(table(&format!("learn/{folder}/data.csv")).as_ref()).unwrap()
}

/// The numbers in a file of the acceptance cases.
pub(super) fn table(file: &str) -> Mat<f64> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("cases").join(file);
    let table = TableReader::open(&path, &TableOptions::default()).unwrap().read_all().unwrap();
    MatRef::from_row_major_slice(&table.values, table.rows(), table.names.len()).to_owned()
}

fn marks() -> GraphFit {
    GraphicalLasso::default().fit(&case("marks_butterfly")).unwrap()
}

fn frets() -> f64 {
    let (moments, cycle) = (case("frets_four_cycle"), [(0, 1), (0, 2), (1, 3), (2, 3)]);
    let fit = GraphicalLasso::default().fit_graph(&moments, &cycle).unwrap();
    let (fitted, sample) =
        (oracle::invert(&bridge::precision(fit.model())).0, moments.covariance());
    let on_edges = error(&cycle.map(|(i, j)| fitted[i][j]), &cycle.map(|pair| sample[pair]));
    on_edges.max((fit.deviance.unwrap().statistic - 0.749_842_9).abs())
}

fn planted(random: &mut Random) -> f64 {
    let edges = grid_edges(&[6, 5]);
    let mut precision = oracle::matrix(30, 30, |i, j| f64::from(i == j));
    for &(i, j) in &edges {
        precision[i][j] = 0.22 * random.normal().signum();
        precision[j][i] = precision[i][j];
    }
    let normal = Normal::from_information(&random.vector(30), &precision);
    let fit = GraphicalLasso::default()
        .fit(&Moments::from_rows(mat(&random.draws(&normal, 3000)).as_ref()).unwrap())
        .unwrap();
    let found = fit.model().graph().edges().filter(|edge| edges.contains(edge)).count();
    (fit.edge_count() + edges.len() - 2 * found) as f64
}

/// Observing algebra leaves a forest, so one pass is exact.
fn propagation_on_the_butterfly() -> f64 {
    let (fit, algebra) = (marks(), [(2, 70.0)]);
    let posterior = fit.model().observe(algebra).unwrap();
    let beliefs =
        BeliefPropagation::new(posterior.model(), Options::default()).unwrap().run().unwrap();
    let joint = Normal {
        mean: fit.gaussian.mean().to_vec(),
        covariance: oracle::invert(&bridge::precision(fit.model())).0,
    };
    moments_error(
        &posterior.restore(beliefs.into_marginals().unwrap().nodes),
        &joint.condition(&algebra),
    )
}
