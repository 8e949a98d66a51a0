//! Means that are far from zero, beside their standard deviations.

use gauss_bp::{Answer, Method, Request};
use gauss_graph::{Constraints, Evidence, Measurements, Model, Offsets};
use gauss_tests::bridge;

/// The means by every exact route that the evidence allows.
fn means(model: &Model, evidence: &Evidence, methods: &[Method]) -> Vec<Vec<f64>> {
    let posterior = model.condition(evidence).unwrap();
    let requests = methods.iter().flat_map(|&method| {
        [false, true].map(|means_only| Request { method, means_only, ..Request::default() })
    });
    let mean = |request| match gauss_bp::infer(&posterior, &request).unwrap().answer {
        Answer::Exact(marginals) => marginals.nodes.mean().to_vec(),
        Answer::Means { mean, .. } => mean,
        other => panic!("{other:?} is not exact"),
    };
    requests.map(mean).collect()
}

#[track_caller]
fn assert_near(found: Vec<Vec<f64>>, expected: &[f64], tolerance: f64) {
    for mean in found {
        let is_near = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance;
        assert!(mean.len() == expected.len() && mean.iter().zip(expected).all(is_near), "{mean:?}");
    }
}

/// One vague fix, and precise differences that agree with it exactly.
#[test]
fn a_survey_keeps_the_level_of_its_one_fix() {
    let places = [5_000_538.125, 5_000_549.625, 5_000_521.0, 5_000_600.5];
    let design = vec![
        vec![1.0, 0.0, 0.0, 0.0],
        vec![-1.0, 1.0, 0.0, 0.0],
        vec![0.0, -1.0, 1.0, 0.0],
        vec![0.0, 0.0, -1.0, 1.0],
    ];
    let measured = gauss_tests::oracle::apply(&design, &places);
    let measurements =
        Measurements::new(bridge::sparse(&design, 4).view(), &measured, &[100.0, 1e-8, 3e-8, 2e-8]);
    let evidence = Evidence { measurements: Some(measurements.unwrap()), ..Evidence::default() };
    let methods = [Method::Auto, Method::Exact, Method::BeliefPropagation];
    assert_near(means(&Model::flat(4).unwrap(), &evidence, &methods), &places, 1e-7);
}

/// Two of the variables are nearly the same, so J is large.
#[test]
fn a_given_mean_survives_any_evidence_that_agrees_with_it() {
    let stiff = 1.234_567e9;
    let precision =
        vec![vec![stiff + 1.1, -stiff, 0.3], vec![-stiff, stiff, 0.2], vec![0.3, 0.2, 1.0]];
    let mean = [1_700_000_000.125, 1_700_000_000.375, 1_699_999_999.5];
    let model = Model::from_sparse(bridge::sparse(&precision, 3).view(), vec![0.0; 3]).unwrap();
    let model =
        model.with_mean(mean.to_vec()).unwrap().regroup(Offsets::from_lengths([2, 1].into_iter()));
    let model = model.unwrap();
    assert_eq!(model.marginals().unwrap().nodes.mean(), mean);

    let sum = bridge::sparse(&vec![vec![1.0, 0.0, 1.0]], 3);
    let constraints = Some(Constraints::new(sum.view(), &[mean[0] + mean[2]]).unwrap());
    for evidence in [
        Evidence::default(),
        Evidence { observed: vec![(2, mean[2])], ..Evidence::default() },
        Evidence { constraints, ..Evidence::default() },
    ] {
        assert_near(means(&model, &evidence, &[Method::Auto, Method::Exact]), &mean, 1e-5);
    }
}
