//! Ridge regression and least squares, against refitting.

use gauss_learn::{Data, Missing, Noise, RegressionFit, Ridge, StoredRegression};
use gauss_tests::bridge::{dense, mat};
use gauss_tests::generate::Random;
use gauss_tests::latent::{self, Factors};
use gauss_tests::oracle::{self, Dense, Normal, error};
use proptest::prelude::*;

use crate::seeded;

fn try_fit(ridge: &Ridge, x: &Dense, y: &Dense) -> Result<RegressionFit, String> {
    ridge
        .fit(&Data::new(mat(x).as_ref()), &Data::new(mat(y).as_ref()))
        .map_err(|error| error.to_string())
}

fn raw(penalties: &[f64]) -> Ridge {
    Ridge { penalties: penalties.to_vec(), raw_scale: true, ..Ridge::default() }
}

fn mean_square(values: &[f64]) -> f64 {
    oracle::dot(values, values) / values.len() as f64
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn held_out_errors_and_coefficients_equal_refitting(seed: u64, n in 8..24_usize, p in 1..26_usize, size in 1..9_usize, is_collinear: bool) {
        let random = &mut Random::new(seed);
        let (mut x, y) = (random.matrix(n, p), random.matrix(n, 3));
        if is_collinear {
            x[1] = x[0].clone();
            x.iter_mut().for_each(|row| row.push(row[0] + 5.0));
        }
        let (groups, penalties) = (Vec::from_iter((0..n).map(|i| i % (n / size).max(2))), [1e-3, 1.0, 30.0]);
        let fit = try_fit(&Ridge { groups: Some(groups.clone()), ..raw(&penalties) }, &x, &y).unwrap();
        for (j, output) in oracle::transpose(&y).iter().enumerate() {
            let errors = penalties.map(|penalty| mean_square(&latent::held_out_residuals(&x, output, penalty, &groups)));
            let best = (0..3).min_by(|&a, &b| errors[a].total_cmp(&errors[b])).unwrap();
            prop_assert!(error(&dense(fit.cv_error.transpose())[j], &errors) < 1e-7);
            let found = [vec![fit.model.intercept()[j]], dense(fit.model.coefficients())[j].clone()].concat();
            prop_assert!(error(&found, &latent::ridge(&x, output, penalties[best])) < 1e-7);
            prop_assert!((fit.model.predict(mat(&x).as_ref())?.variance[(0, j)] / errors[best] - 1.0).abs() < 1e-7);
        }
    }

    #[test]
    fn the_default_fit_does_not_depend_on_the_units(seed: u64, p in 1..30_usize) {
        let random = &mut Random::new(seed);
        let (x, y) = (random.matrix(15, p), random.matrix(15, 2));
        let rescaled = oracle::matrix(15, p, |i, j| (x[i][j] + 1e3) * 10_f64.powi(j as i32 - 12));
        let [one, other] = [&x, &rescaled].map(|x| try_fit(&Ridge::default(), x, &y).unwrap().model.predict(mat(x).as_ref()).unwrap().mean);
        prop_assert!(error(&dense(one.as_ref()).concat(), &dense(other.as_ref()).concat()) < 1e-7);
    }
}

#[test]
fn least_squares_intervals_grow_with_leverage() {
    let random = &mut Random::new(1);
    let (x, y, new) = (random.matrix(12, 3), random.matrix(12, 1), random.matrix(1, 3));
    let text = serde_json::to_string(&StoredRegression::from(
        &try_fit(&raw(&[0.0]), &x, &y).unwrap().model,
    ))
    .unwrap();
    let model = serde_json::from_str::<StoredRegression>(&text).unwrap().into_model().unwrap();
    let (fit, with_one) =
        (latent::ridge(&x, &y.concat(), 0.0), |row: &Vec<f64>| [&[1.0], &row[..]].concat());
    let design: Dense = x.iter().map(with_one).collect();
    let residuals =
        Vec::from_iter(design.iter().zip(&y).map(|(row, y)| y[0] - oracle::dot(row, &fit)));
    let (inverse, point) = (
        oracle::invert(&oracle::product(&oracle::transpose(&design), &design)).0,
        with_one(&new[0]),
    );
    let variance = oracle::dot(&residuals, &residuals) / 8.0
        * (1.0 + oracle::dot(&point, &oracle::apply(&inverse, &point)));
    let prediction = model.predict(mat(&new).as_ref()).unwrap();
    assert!(
        error(
            &[prediction.mean[(0, 0)], prediction.variance[(0, 0)]],
            &[oracle::dot(&point, &fit), variance]
        ) < 1e-12
    );
}

/// An input that only one row has gives that row a leverage of 1, where 1 − h cancels.
#[test]
fn a_row_with_its_own_input_is_left_out_exactly() {
    let random = &mut Random::new(2);
    let (mut x, y) = (random.matrix(10, 3), random.matrix(10, 1));
    (0..10).for_each(|i| x[i][2] = f64::from(i == 4));
    let expected =
        mean_square(&latent::held_out_residuals(&x, &y.concat(), 1e-12, &Vec::from_iter(0..10)));
    let errors = try_fit(&raw(&[0.0, 1e-12]), &x, &y).unwrap().cv_error;
    assert!(errors[(0, 0)].is_nan() && (errors[(1, 0)] / expected - 1.0).abs() < 1e-9);
}

#[test]
fn the_full_noise_is_that_of_the_held_out_residuals() {
    let random = &mut Random::new(3);
    let (x, y) = (random.matrix(15, 20), Factors::random(random, 3, 1).draws(random, 15));
    let residuals = Vec::from_iter(
        oracle::transpose(&y)
            .iter()
            .map(|y| latent::held_out_residuals(&x, y, 2.0, &Vec::from_iter(0..15))),
    );
    let covariance = oracle::matrix(3, 3, |i, j| oracle::dot(&residuals[i], &residuals[j]) / 15.0);
    let model = try_fit(&Ridge { noise: Noise::Full, ..raw(&[2.0]) }, &x, &y).unwrap().model;
    let mean = dense(model.predict(mat(&x).as_ref()).unwrap().mean.as_ref()).remove(0);
    let found = model.log_densities(mat(&x).as_ref(), mat(&y).as_ref()).unwrap()[0];
    assert!((found - Normal { mean, covariance }.log_density(&y[0])).abs() < 1e-9);
}

#[test]
fn correlated_noise_models_score_new_rows_better() {
    let random = &mut Random::new(4);
    let (x, y) =
        (mat(&random.matrix(400, 5)), mat(&Factors::random(random, 12, 2).draws(random, 400)));
    let score = |noise| {
        let fit = Ridge { noise, ..Ridge::default() }
            .fit(&Data::new(x.get(..200, ..)), &Data::new(y.get(..200, ..)));
        fit.unwrap()
            .model
            .log_densities(x.get(200.., ..), y.get(200.., ..))
            .unwrap()
            .iter()
            .sum::<f64>()
    };
    let diagonal = score(Noise::Diagonal);
    assert!(score(Noise::Isotropic) < diagonal);
    for noise in
        [Noise::Full, Noise::Shrunk, Noise::Graph, Noise::Factors(Some(2)), Noise::Factors(None)]
    {
        assert!(score(noise) > diagonal + 300.0, "{noise:?}");
    }
}

/// Under a huge penalty the residuals are the outputs, so copies of a row add nothing.
#[test]
fn repeats_within_a_group_do_not_lessen_the_shrinkage() {
    let random = &mut Random::new(7);
    let (x, y) = (random.matrix(10, 2), Factors::random(random, 14, 2).draws(random, 10));
    let [once, thrice] = [1, 3].map(|copies| {
        let repeat = |rows: &Dense| Vec::from_iter(rows.iter().cycle().take(10 * copies).cloned());
        let groups = Some((0..10 * copies).map(|i| i % 10).collect());
        let model = try_fit(
            &Ridge { groups, noise: Noise::Shrunk, ..raw(&[1e15]) },
            &repeat(&x),
            &repeat(&y),
        )
        .unwrap()
        .model;
        model.log_densities(mat(&x).as_ref(), mat(&y).as_ref()).unwrap()
    });
    assert!(error(&once, &thrice) < 1e-9);
}

#[test]
fn an_exact_fit_has_coefficients_but_no_noise() {
    let x = Random::new(5).matrix(9, 2);
    let fit = try_fit(&raw(&[0.0]), &x, &oracle::matrix(9, 1, |i, _| 1.0 + 2.0 * x[i][0])).unwrap();
    assert!(fit.exact_outputs == [0] && fit.model.noise().is_none());
    assert!(error(&dense(fit.model.coefficients())[0], &[2.0, 0.0]) < 1e-14);
}

#[test]
fn what_cannot_be_fitted_is_named() {
    let random = &mut Random::new(6);
    let (x, y, least_squares) = (random.matrix(10, 4), random.matrix(10, 2), raw(&[0.0]));
    let refusal = |ridge: &Ridge, x: &Dense| try_fit(ridge, x, &y).unwrap_err();
    let change = |value: &dyn Fn(usize) -> f64| {
        oracle::matrix(10, 4, |i, j| if j == 3 { value(i) } else { x[i][j] })
    };
    assert!(
        refusal(&least_squares, &change(&|i| 1e4 + x[i][0] - x[i][2]))
            .contains("collinear in variables 1, 3, 4")
    );
    assert!(refusal(&least_squares, &random.matrix(10, 12)).contains("no unique answer"));
    assert!(
        refusal(&Ridge::default(), &change(&|_| 7.0)).contains("inputs, variable 4 is constant")
    );
    assert!(
        refusal(&Ridge::default(), &random.matrix(9, 4)).contains("9 rows but the outputs have 10")
    );
    assert!(
        refusal(&Ridge { groups: Some(vec![7; 10]), ..Ridge::default() }, &x).contains("2 groups")
    );

    let gapped = change(&|i| if i == 9 { f64::NAN } else { x[i][3] });
    assert!(refusal(&least_squares, &gapped).contains("row 10, the input 4 is missing"));
    let dropped = least_squares.fit(
        &Data { missing: Some(Missing::Drop), ..Data::new(mat(&gapped).as_ref()) },
        &Data::new(mat(&y).as_ref()),
    );
    let shorter = try_fit(&least_squares, &x[..9].to_vec(), &y[..9].to_vec()).unwrap();
    assert_eq!(dropped.unwrap().model.coefficients(), shorter.model.coefficients());
}

#[test]
fn a_lucky_small_penalty_is_not_believed_when_inputs_nearly_equal_rows() {
    let random = &mut Random::new(1);
    let (x, weights) = (random.matrix(550, 48), random.matrix(48, 200));
    let y = oracle::add(&random.matrix(550, 200), 0.15, &oracle::product(&x, &weights));
    let fit = try_fit(&Ridge::default(), &x[..50].to_vec(), &y[..50].to_vec()).unwrap();
    let found = fit.model.predict(mat(&x[50..].to_vec()).as_ref()).unwrap();
    let is_inside = |&(i, j): &(usize, usize)| {
        (y[50 + i][j] - found.mean[(i, j)]).powi(2) < 3.84 * found.variance[(i, j)]
    };
    let inside = (0..500).flat_map(|i| (0..200).map(move |j| (i, j))).filter(is_inside).count();
    assert!((92_000..97_000).contains(&inside), "{inside}");
}

#[test]
fn the_default_penalties_reach_an_input_in_tiny_units() {
    let random = &mut Random::new(0);
    let mut x = random.matrix(40, 3);
    let y = oracle::matrix(40, 1, |i, _| x[i][1] + 0.01 * random.normal());
    x.iter_mut().for_each(|row| (row[0], row[1]) = (1e7 * row[0], 1e-4 * row[1]));
    let slope = try_fit(&raw(&[]), &x, &y).unwrap().model.coefficients()[(0, 1)];
    assert!((slope / 1e4 - 1.0).abs() < 0.01, "{slope}");
}
