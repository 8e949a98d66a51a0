//! Claims about factor models, covariances and regression.

use gauss_bp::{Answer, Method, Request};
use gauss_learn::{CovarianceEstimator, Data, FactorAnalysis, Moments, Ridge, Rotation, Structure};

use super::learning::table;
use super::{Claim, over_seeds};
use crate::bridge::mat;
use crate::generate::Random;
use crate::latent::{self, Factors};
use crate::oracle::{error, worst};

pub(super) fn claims() -> Vec<Claim> {
    vec![
        Claim::at_most(
            5e-3,
            "the exam marks give Whittaker's information matrix, times 1000, to two decimals",
            information,
        ),
        Claim::at_most(
            5e-3,
            "Harman's 24 tests give the published statistics for 1 to 5 factors",
            harman,
        ),
        Claim::at_most(1e-9, "BP on a factor model's graph gives its embeddings", || {
            over_seeds(6, embeddings)
        }),
        Claim::at_most(
            1e-2,
            "least squares' 95% intervals cover fresh data (distance from 95%)",
            || coverage(6, vec![0.0]),
        ),
        Claim::at_most(1e-2, "ridge's 95% intervals do too, with more inputs than rows", || {
            coverage(300, Vec::new())
        }),
    ]
}

fn information() -> f64 {
    const PUBLISHED: [&[f64]; 5] = [
        &[5.24],
        &[-2.44, 10.43],
        &[-2.74, -4.71, 26.95],
        &[0.01, -0.79, -7.05, 9.88],
        &[-0.14, -0.17, -4.70, -2.02, 6.45],
    ];
    let marks = table("covariance/marks_table/marks.csv");
    let estimate = CovarianceEstimator::new(Structure::Unbiased).fit(&Data::new(marks.as_ref()));
    let precision = &estimate.unwrap().precision().unwrap();
    worst(
        (0..5)
            .flat_map(|i| (0..=i).map(move |j| (1e3 * precision[(i, j)] - PUBLISHED[i][j]).abs())),
    )
}

fn harman() -> f64 {
    let moments =
        Moments::from_covariance(table("factor/harman74/correlation.csv"), Some(145)).unwrap();
    worst([622.91, 420.24, 295.59, 226.68, 186.82].into_iter().zip(1..).map(
        |(published, factors)| {
            let analysis = FactorAnalysis { floor: 0.005, ..FactorAnalysis::with_factors(factors) };
            (analysis.fit(&moments).unwrap().test.unwrap().statistic - published).abs()
        },
    ))
}

fn embeddings(random: &mut Random) -> f64 {
    let rows = Factors::random(random, 10, 3).draws(random, 200);
    let analysis =
        FactorAnalysis { rotation: Rotation::Oblimin, ..FactorAnalysis::with_factors(3) };
    let model = analysis.fit(&Data::new(mat(&rows).as_ref())).unwrap().model;
    let new = latent::with_gaps(random, &rows[..4].to_vec(), 3);
    let (graph, scores) = (
        model.to_graph().unwrap().with_hidden(0).unwrap(),
        model.embed(mat(&new).as_ref()).unwrap(),
    );
    worst(new.iter().zip(scores.row_iter()).map(|(row, scores)| {
        let request = Request { method: Method::BeliefPropagation, ..Request::default() };
        let inference = gauss_bp::infer(&graph.observe(latent::observed(row)).unwrap(), &request);
        let Answer::Exact(marginals) = inference.unwrap().answer else { return f64::INFINITY };
        error(&marginals.nodes.mean()[10..], &Vec::from_iter(scores.iter().copied()))
    }))
}

/// Over 20 fits to 150 rows each.
fn coverage(inputs: usize, penalties: Vec<f64>) -> f64 {
    const OUTPUTS: usize = 8;
    let (ridge, mut inside, mut total) = (Ridge { penalties, ..Ridge::default() }, 0.0, 0.0);
    for mut random in (0..20).map(Random::new) {
        let rows = mat(&Factors::random(&mut random, inputs + OUTPUTS, 4).draws(&mut random, 450));
        let (x, y, new_x, new_y) = rows.split_at(150, inputs);
        let model = ridge.fit(&Data::new(x), &Data::new(y)).unwrap().model;
        let prediction = model.predict(new_x).unwrap();
        for cell in (0..300).flat_map(|i| (0..OUTPUTS).map(move |j| (i, j))) {
            inside += f64::from(
                (new_y[cell] - prediction.mean[cell]).abs()
                    <= 1.96 * prediction.variance[cell].sqrt(),
            );
            total += 1.0;
        }
    }
    (inside / total - 0.95_f64).abs()
}
