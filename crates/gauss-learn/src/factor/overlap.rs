//! Whether the variables that are observed together tie all the loadings to the same factors.

use gauss_core::faer::MatRef;
use gauss_core::{Error, Names};

/// For each variable, a bit for each row that has it.
pub(super) struct Overlap(Vec<Vec<u64>>);

impl Overlap {
    pub(super) fn new(rows: MatRef<f64>) -> Self {
        let mut bits = vec![vec![0; rows.nrows().div_ceil(64)]; rows.ncols()];
        for (bits, column) in bits.iter_mut().zip(rows.col_iter()) {
            for (row, cell) in column.iter().enumerate() {
                bits[row / 64] |= u64::from(!cell.is_nan()) << (row % 64);
            }
        }
        Self(bits)
    }

    fn meet(&self, a: usize, b: usize) -> bool {
        self.0[a].iter().zip(&self.0[b]).any(|(a, b)| a & b != 0)
    }

    /// A variable's loadings follow from its covariances with as many settled variables as there
    /// are factors. With fewer, its side of the table can be rotated or reflected against the rest.
    pub(super) fn check(&self, factors: usize, names: &Names) -> Result<(), Error> {
        let rows =
            |variable: usize| self.0[variable].iter().map(|bits| bits.count_ones()).sum::<u32>();
        let mut loose = Vec::from_iter((0..self.0.len()).map(|variable| (variable, 0)));
        // The best observed come last, and are settled first.
        loose.sort_by_cached_key(|&(variable, _)| (rows(variable), std::cmp::Reverse(variable)));
        let mut settled = Vec::new();
        for step in 0.. {
            if step < factors {
                let first = loose.iter().rposition(|&(_, links)| links == step);
                settled.extend(first.map(|at| loose.remove(at).0));
            }
            let Some(&next) = settled.get(step) else { break };
            loose
                .iter_mut()
                .for_each(|(other, links)| *links += usize::from(self.meet(next, *other)));
            settled.extend(
                loose.extract_if(.., |&mut (_, links)| links >= factors).map(|(other, _)| other),
            );
        }
        let Some(&(stray, _)) = loose.last().filter(|_| factors > 0) else { return Ok(()) };
        let stranger =
            settled.iter().find(|&&other| !self.meet(stray, other)).unwrap_or(&settled[0]);
        let pair = format!(
            "variables {} and {}",
            names.get(stray.min(*stranger)),
            names.get(stray.max(*stranger))
        );
        Err(Error::Invalid(match factors {
            1 => format!("no rows link {pair}, so their correlation cannot be estimated"),
            _ => format!(
                "{pair} are never observed together, and fewer than {factors} others link them, so \
                 {factors} factors leave their correlation open: fit fewer, or each set of rows alone"
            ),
        }))
    }
}
