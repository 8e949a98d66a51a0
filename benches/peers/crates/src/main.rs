//! The Rust crates' side of a race. The last arguments are the crate and the number of states.

use std::time::Instant;

use adskalman::{
    KalmanFilterNoControl, ObservationModel, StateAndCovariance, TransitionModelLinearNoControl,
};
use kfilter::measurement::{LinearMeasurement, Measurement};
use kfilter::{KalmanFilter, KalmanLinearNoInput, KalmanPredict, KalmanUpdate};
use nalgebra::{Const, SMatrix, SVector};
use nalgebra_of_kfilter as older;

fn read(name: &str) -> Vec<f64> {
    std::fs::read(format!("{name}.bin"))
        .unwrap()
        .as_chunks()
        .0
        .iter()
        .map(|&bytes| f64::from_le_bytes(bytes))
        .collect()
}

/// Times `work`, and hands over the means that `answer` takes from its result.
fn report<T>(name: &str, version: &str, work: impl Fn() -> T, answer: impl Fn(T) -> Vec<f64>) {
    let patience: f64 = std::env::var("PEER_PATIENCE").unwrap().parse().unwrap();
    let (start, mut best) = (Instant::now(), f64::INFINITY);
    while start.elapsed().as_secs_f64() < patience {
        let lap = Instant::now();
        let _result = std::hint::black_box(work());
        best = best.min(lap.elapsed().as_secs_f64());
    }
    std::fs::write(
        "answer.bin",
        Vec::from_iter(answer(work()).iter().flat_map(|value| value.to_le_bytes())),
    )
    .unwrap();
    println!("{name}\n{name} {version}\n{best}");
}

macro_rules! race {
    ($peer:expr, $d:literal, $m:literal) => {{
        let ([a, c, v, w], cells) = (["A", "C", "V", "W"].map(read), read("y"));
        if $peer == "kfilter" {
            let work = || {
                let square = older::SMatrix::<f64, $d, $d>::from_row_slice;
                let mut filter = KalmanLinearNoInput::new(
                    square(&a),
                    square(&v),
                    older::SVector::zeros(),
                    older::SMatrix::identity(),
                );
                let (loading, noise) = (
                    older::SMatrix::<f64, $m, $d>::from_row_slice(&c),
                    older::SMatrix::from_row_slice(&w),
                );
                let mut measurement =
                    LinearMeasurement::new(loading, noise, older::SVector::zeros());
                let mut states = Vec::with_capacity(cells.len() / $m);
                for row in cells.chunks_exact($m) {
                    if !row[0].is_nan() {
                        measurement.set_measurement(older::SVector::from_row_slice(row));
                        filter.update(&measurement).unwrap();
                    }
                    states.push((*filter.state(), *filter.covariance()));
                    filter.predict().unwrap();
                }
                states
            };
            report("kfilter", "0.5.1", work, |states| {
                states.iter().flat_map(|state| state.0.iter().copied()).collect()
            });
        } else {
            struct Model(
                [SMatrix<f64, $d, $d>; 3],
                SMatrix<f64, $m, $d>,
                SMatrix<f64, $d, $m>,
                SMatrix<f64, $m, $m>,
            );
            impl TransitionModelLinearNoControl<f64, Const<$d>> for Model {
                fn F(&self) -> &SMatrix<f64, $d, $d> {
                    &self.0[0]
                }
                fn FT(&self) -> &SMatrix<f64, $d, $d> {
                    &self.0[1]
                }
                fn Q(&self) -> &SMatrix<f64, $d, $d> {
                    &self.0[2]
                }
            }
            impl ObservationModel<f64, Const<$d>, Const<$m>> for Model {
                fn H(&self) -> &SMatrix<f64, $m, $d> {
                    &self.1
                }
                fn HT(&self) -> &SMatrix<f64, $d, $m> {
                    &self.2
                }
                fn R(&self) -> &SMatrix<f64, $m, $m> {
                    &self.3
                }
            }
            let (a, c) = (SMatrix::from_row_slice(&a), SMatrix::from_row_slice(&c));
            let model = Model(
                [a, a.transpose(), SMatrix::from_row_slice(&v)],
                c,
                c.transpose(),
                SMatrix::from_row_slice(&w),
            );
            let rows =
                Vec::from_iter(cells.chunks_exact($m).map(SVector::<f64, $m>::from_row_slice));
            let start = StateAndCovariance::new(SVector::zeros(), SMatrix::identity());
            let work = || KalmanFilterNoControl::new(&model, &model).smooth(&start, &rows).unwrap();
            report("adskalman", "0.18.0", work, |states| {
                states.iter().flat_map(|state| state.state().iter().copied()).collect()
            });
        }
    }};
}

fn main() {
    let arguments = Vec::from_iter(std::env::args());
    let [.., peer, states] = &arguments[..] else {
        panic!("give the crate and the number of states")
    };
    match states.as_str() {
        "1" => race!(peer, 1, 1),
        "4" => race!(peer, 4, 2),
        _ => race!(peer, 12, 4),
    }
}
