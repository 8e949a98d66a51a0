//! The rules that all races share.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use gauss_io::PendingFile;

use crate::peers::{self, Peer};

/// Every side repeats its work until this many seconds have passed, and keeps its best time.
const PATIENCE: f64 = 0.7;

pub(crate) struct Arena {
    pub(crate) root: PathBuf,
    /// Where inputs and answers are exchanged.
    pub(crate) scratch: PathBuf,
    data: Option<PathBuf>,
    filters: Vec<String>,
    versions: BTreeSet<String>,
    print: fn(&str),
}

/// What a peer did.
pub(crate) struct Lap {
    pub(crate) name: String,
    pub(crate) seconds: f64,
    pub(crate) answer: Vec<f64>,
}

/// The whole `gauss` process.
#[derive(Clone, Copy)]
pub(crate) struct Process {
    pub(crate) seconds: f64,
    pub(crate) megabytes: f64,
}

/// The best time of `work`, and its result.
pub(crate) fn best_time<T>(mut work: impl FnMut() -> T) -> (f64, T) {
    let (start, mut best) = (Instant::now(), f64::INFINITY);
    loop {
        let lap = Instant::now();
        let result = work();
        best = best.min(lap.elapsed().as_secs_f64());
        if start.elapsed().as_secs_f64() >= PATIENCE {
            return (best, result);
        }
    }
}

pub(crate) fn time(seconds: f64) -> String {
    match seconds {
        ..0.01 => format!("{:.2} ms", 1e3 * seconds),
        ..1.0 => format!("{:.0} ms", 1e3 * seconds),
        _ => format!("{seconds:.2} s"),
    }
}

impl Arena {
    pub(crate) fn new(
        root: &Path,
        data: Option<PathBuf>,
        filters: &[String],
        print: fn(&str),
    ) -> Result<Self> {
        let scratch = root.join("target/peers/scratch");
        std::fs::create_dir_all(&scratch)?;
        let data = data.map(|folder| folder.canonicalize()).transpose().context("--data")?;
        print(
            "| work | library | command | peer | its time | ratio | notes |\n|---|--:|--:|---|--:|--:|---|",
        );
        Ok(Self {
            root: root.to_owned(),
            scratch,
            data,
            filters: filters.to_vec(),
            versions: BTreeSet::new(),
            print,
        })
    }

    pub(crate) fn wants(&self, work: &str) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|filter| work.contains(filter))
    }

    /// A file of real data for a wanted race. If it is not there, the race is listed as skipped.
    pub(crate) fn data(&self, work: &str, file: &str) -> Option<PathBuf> {
        let path = self.data.as_ref().map(|folder| folder.join(file)).filter(|path| path.exists());
        if path.is_none() && self.wants(work) {
            (self.print)(&format!("| {work} | | | | | | skipped: needs `--data` with {file} |"));
        }
        path.filter(|_| self.wants(work))
    }

    pub(crate) fn save(
        &self,
        name: &str,
        write: impl FnOnce(&mut dyn std::io::Write) -> std::io::Result<()>,
    ) -> Result<()> {
        Ok(PendingFile::write(&self.scratch.join(name), write)?.commit()?)
    }

    pub(crate) fn save_array(
        &self,
        name: &str,
        shape: &[usize],
        values: impl IntoIterator<Item = f64>,
    ) -> Result<()> {
        self.save(name, |out| gauss_io::write_npy(out, shape, values))
    }

    /// Little-endian doubles with no header, which R can read.
    pub(crate) fn save_raw(&self, name: &str, mut values: impl Iterator<Item = f64>) -> Result<()> {
        self.save(name, |out| values.try_for_each(|value| out.write_all(&value.to_le_bytes())))
    }

    fn script(&self, peer: Peer, script: &str) -> Result<Command> {
        let mut command = Command::new(peer.interpreter(&self.root)?);
        let scripts = self.root.join("benches/peers");
        command.arg(scripts.join(script)).current_dir(&self.scratch).env("PEER_SCRIPTS", scripts);
        // A forced kernel would slow OpenBLAS down.
        command
            .env("PEER_PATIENCE", PATIENCE.to_string())
            .env_remove("OPENBLAS_CORETYPE")
            .env_remove("OPENBLAS_L2_SIZE");
        Ok(command)
    }

    /// Runs a script on one thread and on all, and keeps the better. It prints its name, its
    /// versions and its time, a line each, and leaves its answer in `answer.bin`.
    pub(crate) fn peer(&mut self, peer: Peer, script: &str, arguments: &[&str]) -> Result<Lap> {
        let mut best = Lap { name: String::new(), seconds: f64::INFINITY, answer: Vec::new() };
        // Threads cannot change plain loops in Fortran or Rust.
        let least = if let Peer::GlassoFast | Peer::Crates = peer {
            rayon::current_num_threads()
        } else {
            1
        };
        for threads in BTreeSet::from([least, rayon::current_num_threads()]) {
            let threads =
                ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"].map(|key| (key, threads.to_string()));
            let printed =
                match peers::output(self.script(peer, script)?.args(arguments).envs(threads)) {
                    // OpenBLAS crashes on some very large products when it has threads.
                    Err(_) if best.seconds.is_finite() => {
                        best.name += " on one thread, as it fails on more";
                        break;
                    }
                    printed => printed?,
                };
            let [.., name, versions, seconds] = printed.lines().collect::<Vec<_>>()[..] else {
                anyhow::bail!("{script} printed {printed:?}");
            };
            self.versions.extend(versions.split(", ").map(str::to_owned));
            let seconds: f64 = seconds.trim().parse()?;
            if seconds <= best.seconds {
                let bytes = std::fs::read(self.scratch.join("answer.bin"))?;
                let answer =
                    bytes.as_chunks().0.iter().map(|&number| f64::from_le_bytes(number)).collect();
                best = Lap { name: name.to_owned(), seconds, answer };
            }
        }
        Ok(best)
    }

    /// Runs `gauss` in the scratch folder, from reading its files to writing its result.
    pub(crate) fn command(&self, arguments: &[&str]) -> Result<Process> {
        let printed = peers::output(
            self.script(Peer::Python, "process.py")?
                .arg(self.root.join("target/release/gauss"))
                .args(arguments),
        )?;
        let (seconds, megabytes) =
            printed.trim().split_once(' ').context("process.py printed no figures")?;
        Ok(Process { seconds: seconds.parse()?, megabytes: megabytes.parse()? })
    }

    /// Prints a row, and returns how many times faster than the peer the library was.
    pub(crate) fn row(
        &self,
        work: &str,
        library: f64,
        process: Option<Process>,
        peer: Option<&Lap>,
        notes: &str,
    ) -> f64 {
        let command = process
            .map(|process| format!("{}, {:.0} MB", time(process.seconds), process.megabytes));
        let ratio = peer.map_or(f64::NAN, |peer| peer.seconds / library);
        let rival = peer.map_or(" | | ".into(), |peer| {
            format!("{} | {} | {ratio:.1}×", peer.name, time(peer.seconds))
        });
        (self.print)(&format!(
            "| {work} | {} | {} | {rival} | {notes} |",
            time(library),
            command.unwrap_or_default()
        ));
        ratio
    }

    pub(crate) fn geometric_mean(&self, work: &str, ratios: &[f64]) {
        if ratios.len() > 1 {
            let mean =
                (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
            (self.print)(&format!(
                "| {work}: geometric mean of these {} | | | | | **{mean:.1}×** | |",
                ratios.len()
            ));
        }
    }

    pub(crate) fn finish(self) {
        let versions = Vec::from_iter(self.versions).join(", ");
        (self.print)(&format!("\nThreads: {}. Peers: {versions}.", rayon::current_num_threads()));
    }
}

/// A note on how closely two answers agree, or an error if that is not within `tolerance`.
pub(crate) fn agreement(ours: &[f64], peer: &Lap, tolerance: f64) -> Result<String> {
    let difference = gauss_tests::oracle::error(ours, &peer.answer);
    ensure!(difference <= tolerance, "gauss and {} differ by {difference:.1e}", peer.name);
    Ok(format!("agree to {difference:.0e}"))
}
