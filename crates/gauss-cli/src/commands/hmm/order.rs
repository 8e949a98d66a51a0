//! What the labels of a series say about the order of its rows.

use anyhow::{Result, ensure};

/// Larger whole numbers are dates such as 20240501, or clock readings, which need not be even.
const LARGEST_STEP_NUMBER: f64 = 1e5;

/// Refuses times that run backwards, and returns a warning for whole numbers that skip steps.
pub(super) fn check(labels: &[String], column: &str) -> Result<Option<String>> {
    let [first, _, .., last] = labels else { return Ok(None) };
    let numbers: Option<Vec<f64>> = labels.iter().map(|label| label.parse().ok()).collect();
    let starts_with_year = |label: &String| {
        matches!(
            label.as_bytes(),
            [
                b'1' | b'2',
                b'0'..=b'9',
                b'0'..=b'9',
                b'0'..=b'9',
                b'-' | b'/',
                b'0'..=b'9',
                b'0'..=b'9',
                ..
            ]
        )
    };
    let falls = match &numbers {
        Some(numbers) => numbers.is_sorted_by(|a, b| a >= b),
        None => labels.iter().all(starts_with_year) && labels.is_sorted_by(|a, b| a >= b),
    };
    ensure!(
        !falls || first == last,
        "the column {column} runs backwards, from {first} to {last}: put the oldest row first, or \
         keep this order with --exclude {column} and no --index"
    );
    let is_whole = |number: &f64| number.fract() == 0.0 && number.abs() < LARGEST_STEP_NUMBER;
    let numbers = numbers
        .filter(|numbers| numbers.is_sorted_by(|a, b| a < b) && numbers.iter().all(is_whole));
    let steps = Vec::from_iter(
        numbers.iter().flat_map(|numbers| numbers.windows(2)).map(|pair| pair[1] - pair[0]),
    );
    let least = steps.iter().copied().fold(f64::INFINITY, f64::min);
    Ok(steps.iter().position(|&step| step > least).map(|at| {
        format!(
            "the column {column} skips from {} to {}, but each row is one step; add a row of NA \
             for each step that is missing",
            labels[at],
            labels[at + 1]
        )
    }))
}
