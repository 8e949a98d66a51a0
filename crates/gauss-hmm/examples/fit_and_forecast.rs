//! Simulates a seasonal series, fits a ready-made model to it, and forecasts a year ahead.
#![expect(clippy::print_stdout)]

use gauss_hmm::gauss_core::random;
use gauss_hmm::{Fitting, Series, Structure};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let noise = random::standard_normal(&mut random::seeded(0), 80);
    let sales: Vec<f64> = (0..80)
        .map(|t| 100.0 + 0.5 * t as f64 + [6.0, -2.0, -7.0, 3.0][t % 4] + noise[t])
        .collect();
    let series = [Series::new(&sales, 1)?];

    let (start, free) = Structure::Trend { slope: true, seasonal: Some(4) }.start(&series)?;
    let fit = Fitting { free, ..Fitting::default() }.fit(start, &series)?;
    println!("log-likelihood {:.3} after {} steps", fit.log_likelihood, fit.history.len() - 1);

    let forecast = fit.model.forecast(series[0], 4)?;
    for quarter in 0..4 {
        println!(
            "quarter {}: {:.1} ± {:.1}",
            quarter + 1,
            forecast.mean(quarter)[0],
            forecast.covariance(quarter)[(0, 0)].sqrt()
        );
    }
    Ok(())
}
