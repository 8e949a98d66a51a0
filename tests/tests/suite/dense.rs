//! gauss-core.

use gauss_core::faer::{Mat, mat};
use gauss_core::{
    Cholesky, Error, Gaussian, InformationGaussian, Potential, random, schur_complement,
};
use gauss_tests::bridge::{dense, mat, matrix_error};
use gauss_tests::generate::Random;
use gauss_tests::oracle::{self, Normal, error};
use proptest::prelude::*;

fn both_forms(normal: &Normal) -> (Gaussian, InformationGaussian) {
    let gaussian = Gaussian::new(normal.mean.clone(), mat(&normal.covariance)).unwrap();
    let information = gaussian.to_information().unwrap();
    (gaussian, information)
}

proptest! {
    #![proptest_config(crate::seeded(32))]

    #[test]
    fn entropy_and_divergence_match_their_formulas(seed: u64, n in 1..7_usize) {
        let mut random = Random::new(seed);
        let (p, q) = (random.gaussian(n), random.gaussian(n));
        let entropy = 0.5 * n as f64 - p.log_density(&p.mean);
        let trace: f64 =
            oracle::diagonal(&oracle::product(&oracle::invert(&q.covariance).0, &p.covariance))
                .iter()
                .sum();
        let divergence = 0.5 * trace - q.log_density(&p.mean) - entropy;
        let (p, q) = (both_forms(&p), both_forms(&q));
        prop_assert!(error(&[p.0.entropy(), p.1.entropy()], &[entropy; 2]) < 1e-10);
        prop_assert!(
            error(&[p.0.kl_divergence(&q.0)?, p.1.kl_divergence(&q.1)?], &[divergence; 2]) < 1e-9
        );
    }

    #[test]
    fn rows_with_few_gaps_or_many_are_scored_and_completed(seed: u64) {
        let mut random = Random::new(seed);
        let normal = random.gaussian(6);
        let mut rows = random.draws(&normal, 14);
        // From no gap to all six, twice over, so that rows share their patterns.
        for (index, row) in rows.iter_mut().enumerate() {
            [4, 0, 3, 5, 1, 2][..index % 7].iter().for_each(|&j| row[j] = f64::NAN);
        }
        let (gaussian, table) = (both_forms(&normal).0, mat(&rows));
        let (densities, prediction) =
            (gaussian.log_densities(table.as_ref())?, gaussian.predict(table.as_ref())?);
        for (index, row) in rows.iter().enumerate() {
            let (gaps, seen): (Vec<_>, Vec<_>) = (0..6).partition(|&j| row[j].is_nan());
            let values = Vec::from_iter(seen.iter().map(|&j| row[j]));
            prop_assert!((densities[index] - normal.marginal(&seen).log_density(&values)).abs() < 1e-9);
            let given = normal.condition(&Vec::from_iter(seen.into_iter().zip(values)));
            for j in gaps {
                prop_assert!((prediction.mean[(index, j)] - given.mean[j]).abs() < 1e-9);
                prop_assert!((prediction.variance[(index, j)] - given.covariance[j][j]).abs() < 1e-9);
            }
        }
    }

    #[test]
    fn affine_maps_move_the_moments(seed: u64) {
        let mut random = Random::new(seed);
        let (x, noise, a) = (random.gaussian(5), random.gaussian(3), random.matrix(3, 5));
        let mean: Vec<f64> =
            oracle::apply(&a, &x.mean).iter().zip(&noise.mean).map(|(a, b)| a + b).collect();
        let covariance =
            oracle::product(&oracle::product(&a, &x.covariance), &oracle::transpose(&a));
        let (x, a) = (both_forms(&x), mat(&a));
        for y in [
            x.0.affine(a.as_ref(), &noise.mean)?,
            x.1.affine(a.as_ref(), &noise.mean)?.to_covariance()?,
        ] {
            prop_assert!(
                error(y.mean(), &mean) < 1e-10 && matrix_error(y.covariance(), &covariance) < 1e-10
            );
        }
        let noisy = x.0.affine_with_noise(a.as_ref(), &both_forms(&noise).0)?;
        prop_assert!(
            matrix_error(noisy.covariance(), &oracle::add(&covariance, 1.0, &noise.covariance))
                < 1e-12
        );
    }

    #[test]
    fn a_product_adds_log_densities_and_a_quotient_undoes_it(seed: u64) {
        let mut random = Random::new(seed);
        let (p, q, x, y) =
            (random.gaussian(4), random.gaussian(4), random.vector(4), random.vector(4));
        let (first, second) = (both_forms(&p).1, both_forms(&q).1);
        let product = first.potential().product(second.potential())?;
        prop_assert!(
            error(product.quotient(second.potential())?.vector(), first.potential().vector())
                < 1e-12
        );
        let product = product.normalize()?;
        let expected =
            p.log_density(&x) + q.log_density(&x) - p.log_density(&y) - q.log_density(&y);
        prop_assert!(
            (product.log_density(&x)? - product.log_density(&y)? - expected).abs() < 1e-10
        );
    }

    #[test]
    fn a_partial_correlation_is_the_correlation_given_the_rest(seed: u64) {
        let normal = Random::new(seed).gaussian(4);
        let given = normal.condition(&[(1, 0.0), (2, 0.0)]).covariance;
        let (gaussian, information) = both_forms(&normal);
        let found =
            [gaussian.partial_correlations()[(0, 3)], information.partial_correlations()[(3, 0)]];
        prop_assert!(error(&found, &[given[0][3] / (given[0][0] * given[3][3]).sqrt(); 2]) < 1e-9);
        let schur = schur_complement(gaussian.covariance(), &[3, 0])?;
        prop_assert!(matrix_error(schur.as_ref(), &oracle::pick(&given, &[3, 0], &[3, 0])) < 1e-11);
    }

    #[test]
    fn a_dependent_variable_is_singular_in_any_units(seed: u64) {
        let mut random = Random::new(seed);
        let mut rows = random.matrix(6, 9);
        rows[4] = oracle::add(&vec![rows[1].clone()], 0.7, &vec![rows[2].clone()]).concat();
        let units: Vec<f64> = (0..6).map(|_| (15.0 * random.normal()).exp()).collect();
        let matrix =
            Mat::from_fn(6, 6, |i, j| oracle::dot(&rows[i], &rows[j]) * (units[i] * units[j]));
        let Err(Error::Singular { variables }) = Cholesky::new(matrix.as_ref()) else {
            panic!("not found singular")
        };
        prop_assert_eq!(variables.iter().map(|v| v.index).collect::<Vec<_>>(), [1, 2, 4]);
    }
}

#[test]
fn draws_have_the_right_moments() {
    const COUNT: usize = 40_000;
    let normal = Random::new(3).gaussian(3);
    let (gaussian, information) = both_forms(&normal);
    for draws in [
        gaussian.sample(&mut random::seeded(1), COUNT),
        information.sample(&mut random::seeded(2), COUNT),
    ] {
        let centred = oracle::matrix(3, COUNT, |i, draw| draws[(draw, i)] - normal.mean[i]);
        let covariance =
            oracle::matrix(3, 3, |i, j| oracle::dot(&centred[i], &centred[j]) / COUNT as f64);
        assert!(error(&covariance.concat(), &normal.covariance.concat()) < 0.03);
    }
}

#[test]
fn the_two_kinds_of_independence_differ() {
    // Two independent causes and their noisy sum.
    let collider = Normal {
        mean: vec![0.0; 3],
        covariance: dense(mat![[1.0, 0.0, 1.0], [0.0, 1.0, 1.0], [1.0, 1.0, 3.0]].as_ref()),
    };
    let (gaussian, information) = both_forms(&collider);
    assert_eq!(
        (gaussian.independent(&[0], &[1], 1e-12), information.independent(&[0], &[1], 1e-12)),
        (Ok(true), Ok(true))
    );
    assert_eq!(gaussian.independent_given_rest(&[0], &[1], 1e-12), Ok(false));
    assert_eq!(information.independent_given_rest(&[0], &[1], 1e-12), Ok(false));
}

#[test]
fn bad_input_is_an_error() {
    assert!(matches!(
        Potential::new(vec![0.0; 2], mat![[1.0, 0.5], [0.4, 1.0]]),
        Err(Error::NotSymmetric { .. })
    ));
    assert!(matches!(Gaussian::new(vec![0.0], mat![[f64::NAN]]), Err(Error::NotFinite { .. })));
    assert!(matches!(Gaussian::new(vec![0.0; 2], mat![[1.0]]), Err(Error::SizeMismatch { .. })));
    assert!(matches!(Gaussian::new(vec![0.0], mat![[0.0]]), Err(Error::Singular { .. })));
    let gaussian = Gaussian::new(vec![0.0; 2], Mat::identity(2, 2)).unwrap();
    assert!(gaussian.marginal(&[2]).is_err() && gaussian.marginal(&[0, 0]).is_err());
    assert_eq!(gaussian.condition(&[(0, 1.0), (1, 1.0)]).unwrap().dimension(), 0);
}
