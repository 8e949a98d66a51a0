//! Criterion benchmarks, each on one thread and on all.

use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::time::Duration;

use criterion::{BenchmarkId, Criterion};
use gauss_benches::{inputs, pool};
use gauss_bp::{BeliefPropagation, Options};
use gauss_graph::Model;
use gauss_hmm::Series;
use gauss_io::MatrixMarket;
use gauss_learn::{GraphicalLasso, Moments};

/// Times the routine that `prepare` returns. Inputs are built only if the benchmark is selected.
fn bench<Input: Send + Sync>(
    criterion: &mut Criterion,
    name: &str,
    input: impl FnOnce() -> Input + Send,
    prepare: impl for<'a> Fn(&'a Input) -> Box<dyn FnMut() + Send + 'a>,
) {
    let input = LazyLock::new(input);
    for threads in BTreeSet::from([1, rayon::current_num_threads()]) {
        let pool = pool(threads);
        criterion.bench_with_input(
            BenchmarkId::new(name, format!("{threads} threads")),
            &(),
            |bencher, ()| {
                let mut routine = prepare(&input);
                bencher.iter(|| pool.install(&mut routine));
            },
        );
    }
}

fn inference(criterion: &mut Criterion) {
    type Named = (&'static str, fn() -> Model);
    let models: [Named; 5] = [
        ("30² grid", || inputs::grid(&[30, 30], 0.1)),
        ("300² grid", || inputs::grid(&[300, 300], 0.1)),
        ("25³ grid", || inputs::grid(&[25, 25, 25], 0.1)),
        ("100² grid of 6-blocks", || inputs::block_grid(&[100, 100], 6)),
        ("star of a million", || inputs::star(1_000_000)),
    ];
    for (name, model) in models {
        bench(criterion, &format!("marginals/{name}"), model, |model| {
            Box::new(|| drop(model.marginals().unwrap()))
        });
        bench(criterion, &format!("sweep/{name}"), model, |model| {
            let mut propagation = BeliefPropagation::new(model, Options::textbook()).unwrap();
            Box::new(move || propagation.sweep().unwrap())
        });
        bench(criterion, &format!("converge/{name}"), model, |model| {
            Box::new(|| {
                drop(BeliefPropagation::new(model, Options::default()).unwrap().run().unwrap())
            })
        });
    }
}

fn learning(criterion: &mut Criterion) {
    for (variables, rows) in [(20, 500), (300, 1000), (1000, 200)] {
        let (shape, draws) =
            (format!("{rows} rows of {variables}"), || inputs::sparse_draws(variables, rows));
        bench(criterion, &format!("moments/{shape}"), draws, |rows| {
            Box::new(|| drop(Moments::from_rows(rows.as_ref()).unwrap()))
        });
        for (name, lasso) in
            [("lasso", GraphicalLasso::with_penalty(0.2)), ("selection", GraphicalLasso::default())]
        {
            bench(
                criterion,
                &format!("{name}/{shape}"),
                || Moments::from_rows(draws().as_ref()).unwrap(),
                |moments| {
                    let lasso = lasso.clone();
                    Box::new(move || drop(lasso.fit(moments).unwrap()))
                },
            );
        }
    }
}

fn series(criterion: &mut Criterion) {
    for (states, channels) in [(1, 1), (4, 2), (13, 4)] {
        let input = || {
            let model = inputs::state_space(states, channels);
            (inputs::observations(&model, 20_000, 1), model)
        };
        bench(
            criterion,
            &format!("smooth/100 series of {states} states"),
            input,
            |(cells, model)| {
                let series = Vec::from_iter(
                    cells.chunks(cells.len() / 100).map(|one| Series::new(one, channels).unwrap()),
                );
                Box::new(move || drop(model.smooth_all(&series).unwrap()))
            },
        );
    }
}

fn reading(criterion: &mut Criterion) {
    let text = || {
        let mut text = Vec::new();
        gauss_io::write_matrix_market(
            &mut text,
            inputs::block_grid(&[500, 500], 1).to_sparse().view(),
        )
        .unwrap();
        String::from_utf8(text).unwrap()
    };
    bench(criterion, "read/Matrix Market", text, |text| {
        Box::new(|| drop(MatrixMarket::parse(text).unwrap().to_sparse()))
    });
}

fn main() {
    let quick = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(500));
    let mut criterion = quick.measurement_time(Duration::from_secs(2)).configure_from_args();
    inference(&mut criterion);
    learning(&mut criterion);
    series(&mut criterion);
    reading(&mut criterion);
    criterion.final_summary();
}
