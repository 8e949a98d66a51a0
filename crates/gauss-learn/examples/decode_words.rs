//! A decoding study on simulated fMRI: 300 scans of 20,000 voxels predict 218 correlated semantic
//! features of the word that was read. It tells pairs of unseen words apart, and compares models of
//! the noise by held-out likelihood.
#![expect(clippy::print_stdout)]

use gauss_learn::gauss_core::faer::{Mat, MatRef};
use gauss_learn::gauss_core::{LowRankGaussian, dense, random};
use gauss_learn::{Data, Noise, Regression, Ridge};

const VOXELS: usize = 20_000;
const FEATURES: usize = 218;
/// The features share this many themes, and the brain responds to the first few of those.
const THEMES: usize = 12;
const ENCODED: usize = 6;
/// Each training word is shown several times.
const WORDS: usize = 100;
const REPEATS: usize = 3;
const NEW_WORDS: usize = 40;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (scans, meanings) = simulate()?;
    let ((scans, new_scans), (meanings, new_meanings)) =
        (scans.split_at_row(WORDS * REPEATS), meanings.split_at_row(WORDS * REPEATS));
    // Leaving out one scan would leave its word's other scans in, so whole words are left out.
    let groups = Vec::from_iter((0..WORDS * REPEATS).map(|scan| scan / REPEATS));

    println!("noise model        log-likelihood per new word   pairs told apart");
    for noise in [Noise::Isotropic, Noise::Diagonal, Noise::Shrunk, Noise::Factors(Some(THEMES))] {
        let ridge = Ridge { groups: Some(groups.clone()), noise, ..Ridge::default() };
        let model = ridge.fit(&Data::new(scans), &Data::new(meanings))?.model;
        let likelihood =
            model.log_densities(new_scans, new_meanings)?.iter().sum::<f64>() / NEW_WORDS as f64;
        let accuracy = pairs_told_apart(&model, new_scans, new_meanings)?;
        println!("{:<18} {likelihood:>27.1} {:>17.1}%", format!("{noise:?}"), 100.0 * accuracy);
    }
    Ok(())
}

/// The share of pairs of words whose two scans are likelier with their own meanings than swapped.
fn pairs_told_apart(
    model: &Regression,
    scans: MatRef<f64>,
    meanings: MatRef<f64>,
) -> Result<f64, gauss_learn::gauss_core::Error> {
    let (predicted, noise) =
        (model.predict(scans)?.mean, model.noise().expect("no feature is fitted exactly"));
    let n = scans.nrows();
    let residuals =
        Mat::from_fn(n * n, FEATURES, |at, j| meanings[(at % n, j)] - predicted[(at / n, j)]);
    let fits = noise.log_densities(residuals.as_ref())?;
    let fit = |scan: usize, word: usize| fits[scan * n + word];
    let pairs = (0..n).flat_map(|a| (0..a).map(move |b| (a, b)));
    let right = pairs.filter(|&(a, b)| fit(a, a) + fit(b, b) > fit(a, b) + fit(b, a)).count();
    Ok(right as f64 / (n * (n - 1) / 2) as f64)
}

/// The scans and their words' features: the training rows, then one for each new word.
fn simulate() -> Result<(Mat<f64>, Mat<f64>), gauss_learn::gauss_core::Error> {
    let mut rng = random::seeded(1);
    let mut normal = |rows: usize, columns: usize, scale: f64| {
        MatRef::from_column_major_slice(
            &random::standard_normal(&mut rng, rows * columns),
            rows,
            columns,
        ) * scale
    };
    let (words, shown) = (WORDS + NEW_WORDS, (0..WORDS * REPEATS).map(|scan| scan / REPEATS));
    let shown = Vec::from_iter(shown.chain(WORDS..words));

    let themes = normal(words, THEMES, 1.0);
    let meanings = dense::product(themes.as_ref(), normal(THEMES, FEATURES, 0.3).as_ref())
        + normal(words, FEATURES, 0.5);
    let responses =
        dense::product(themes.subcols(0, ENCODED), normal(ENCODED, VOXELS, 0.04).as_ref());
    // Breathing and movement disturb many voxels at once.
    let scanner =
        LowRankGaussian::new(vec![0.0; VOXELS], vec![1.0; VOXELS], normal(VOXELS, 5, 0.2))?;
    let scans =
        dense::pick_rows(responses.as_ref(), &shown) + scanner.sample(&mut rng, shown.len());
    Ok((scans, dense::pick_rows(meanings.as_ref(), &shown)))
}
