//! Moments, with and without missing cells.

use gauss_core::Error;
use gauss_learn::{Accumulator, Data, Missing, Moments, normal_scores};
use gauss_tests::bridge::{dense, mat, matrix_error};
use gauss_tests::generate::Random;
use gauss_tests::oracle::{self, Dense, Normal, error};
use proptest::prelude::*;

fn with_gaps(seed: u64) -> Dense {
    let mut random = Random::new(seed);
    let normal = random.gaussian(4);
    let mut rows = random.draws(&normal, 60);
    rows.iter_mut()
        .flat_map(|row| &mut row[1..])
        .filter(|_| random.index(0..5) == 0)
        .for_each(|cell| *cell = f64::NAN);
    rows
}

fn estimate(rows: &Dense, missing: Option<Missing>) -> Result<Moments, Error> {
    Data { missing, ..Data::new(mat(rows).as_ref()) }.moments()
}

proptest! {
    #![proptest_config(crate::seeded(12))]

    #[test]
    fn an_offset_and_a_split_cost_no_digits(seed: u64, count in 3..30_000_usize) {
        // Multiples of 2⁻¹⁰ stay exact under the offset.
        let mut random = Random::new(seed);
        let rows = oracle::matrix(count, 3, |_, _| (1024.0 * random.normal()).round() / 1024.0);
        let (shifted, cut) =
            (mat(&oracle::matrix(count, 3, |i, j| rows[i][j] + 1e12)), random.index(0..count));
        let (mut first, mut second) = (Accumulator::new(3), Accumulator::new(3));
        first.push(shifted.subrows(0, cut))?;
        second.push(shifted.subrows(cut, count - cut))?;
        first.merge(&second)?;
        for moments in [first.finish()?, Moments::from_rows(shifted.as_ref())?] {
            prop_assert!(
                matrix_error(moments.covariance().as_ref(), &oracle::moments(&rows).covariance)
                    < 1e-12
            );
        }
    }

    #[test]
    fn the_likelihood_estimate_is_a_fixed_point_of_dense_conditioning(seed: u64) {
        let rows = with_gaps(seed);
        let moments = estimate(&rows, None)?;
        let fitted = Normal {
            mean: moments.mean().to_vec(),
            covariance: dense(moments.covariance().as_ref()),
        };
        let given = |row: &Vec<f64>| {
            fitted.condition(&Vec::from_iter(
                row.iter().copied().enumerate().filter(|cell| !cell.1.is_nan()),
            ))
        };
        let filled = oracle::moments(&rows.iter().map(|row| given(row).mean).collect());
        let covariance = rows.iter().fold(filled.covariance, |sum, row| {
            oracle::add(&sum, 1.0 / 60.0, &given(row).covariance)
        });
        prop_assert_eq!(moments.missing(), Some(Missing::MaximumLikelihood));
        prop_assert!(
            error(&fitted.mean, &filled.mean) < 1e-8
                && error(&fitted.covariance.concat(), &covariance.concat()) < 1e-8
        );
    }

    #[test]
    fn pairwise_and_drop_use_their_complete_rows(seed: u64) {
        let rows = with_gaps(seed);
        let complete = |columns: &[usize]| {
            let picked = oracle::pick(&rows, &Vec::from_iter(0..60), columns);
            oracle::moments(
                &picked.into_iter().filter(|row| row.iter().all(|cell| !cell.is_nan())).collect(),
            )
            .covariance
        };
        prop_assert!(
            matrix_error(
                estimate(&rows, Some(Missing::Drop))?.covariance().as_ref(),
                &complete(&[0, 1, 2, 3])
            ) < 1e-12
        );
        let (pair, found) =
            (complete(&[1, 3]), estimate(&rows, Some(Missing::Pairwise))?.correlation());
        prop_assert!((found[(1, 3)] - pair[0][1] / (pair[0][0] * pair[1][1]).sqrt()).abs() < 1e-12);
    }
}

#[test]
fn a_singular_likelihood_estimate_falls_back_only_by_default() {
    let rows: Dense =
        with_gaps(1).into_iter().map(|row| [&row[..], &[2.0 * row[0]]].concat()).collect();
    assert_eq!(estimate(&rows, None).unwrap().missing(), Some(Missing::Pairwise));
    assert!(
        estimate(&rows, Some(Missing::MaximumLikelihood))
            .unwrap_err()
            .to_string()
            .contains("singular")
    );
}

#[test]
fn a_near_copy_of_a_column_still_has_a_likelihood_estimate() {
    let mut random = Random::new(2);
    let copied = |row: Vec<f64>| [&row[..], &[row[0] + 1.5e-4 * random.normal()]].concat();
    let rows: Dense = with_gaps(1).into_iter().map(copied).collect();
    assert_eq!(estimate(&rows, None).unwrap().missing(), Some(Missing::MaximumLikelihood));
}

#[test]
fn a_slow_collapse_is_not_taken_for_a_maximum() {
    for seed in 0..4 {
        let mut random = Random::new(seed);
        let cell = |_, _| if random.index(0..10) < 3 { f64::NAN } else { random.normal() };
        let rows = oracle::matrix(40, 12, cell);
        assert_eq!(estimate(&rows, None).unwrap().missing(), Some(Missing::Pairwise));
    }
}

#[test]
fn ranks_ignore_increasing_transformations() {
    let rows = with_gaps(2);
    let correlation = |rows: &Dense| {
        Moments::from_rows(normal_scores(mat(rows).as_ref()).as_ref()).unwrap().correlation()
    };
    let distorted = oracle::matrix(60, 4, |i, j| rows[i][j].exp());
    assert!(
        matrix_error(correlation(&distorted).as_ref(), &dense(correlation(&rows).as_ref())) < 1e-8
    );
    // The scores of ranks 1, 2.5, 2.5 and 4 are symmetric, with the column's mean 3 and variance 4.5.
    let scores = normal_scores(mat(&vec![vec![6.0], vec![3.0], vec![0.0], vec![3.0]]).as_ref());
    assert!(error(scores.col_as_slice(0), &[6.0, 3.0, 0.0, 3.0]) < 1e-9);
}

#[test]
fn a_constant_is_named_whatever_its_value() {
    let rows = oracle::matrix(7, 2, |i, j| if j == 0 { i as f64 } else { 0.1 });
    assert!(
        matches!(estimate(&rows, None), Err(Error::NoVariance { variable, .. }) if variable.index == 1)
    );
}
