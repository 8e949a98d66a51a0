//! Building a model from potentials.

use gauss_core::faer::{ColMut, MatRef};
use gauss_core::{Error, Potential, dense};
use sprs::TriMat;

use crate::{Model, Offsets, measurements};

/// Multiplies node and edge potentials into a [`Model`]. Repeated potentials add up.
#[derive(Debug)]
pub struct ModelBuilder {
    nodes: Offsets,
    potential: Vec<f64>,
    /// The lower triangle alone, so that both triangles get the same rounding.
    lower: TriMat<f64>,
}

impl ModelBuilder {
    /// Starts with no potentials on nodes of the given sizes.
    pub fn new(node_sizes: &[usize]) -> Result<Self, Error> {
        if let Some(node) = node_sizes.iter().position(|&size| size == 0) {
            return Err(Error::Invalid(format!("node index {node} has no variables")));
        }
        let nodes = Offsets::from_lengths(node_sizes.iter().copied());
        let n = nodes.total();
        Ok(Self { nodes, potential: vec![0.0; n], lower: TriMat::new((n, n)) })
    }

    /// Multiplies in a potential on the variables of `node`.
    pub fn add_node(&mut self, node: usize, potential: &Potential) -> Result<(), Error> {
        self.add(&self.variables(&[node])?, potential)
    }

    /// Multiplies in a potential on the variables of node `a` followed by those of node `b`.
    pub fn add_edge(&mut self, a: usize, b: usize, potential: &Potential) -> Result<(), Error> {
        self.add(&self.variables(&[a, b])?, potential)
    }

    /// Multiplies in the measurement z = Hx + noise, where x is the variables of the distinct
    /// `nodes` in turn: HᵀR⁻¹H joins J and HᵀR⁻¹z joins h, for the noise covariance R.
    pub fn add_measurement(
        &mut self,
        nodes: &[usize],
        design: MatRef<f64>,
        measured: &[f64],
        noise: MatRef<f64>,
    ) -> Result<(), Error> {
        let variables = self.variables(nodes)?;
        Error::check_size("the design's number of columns", variables.len(), design.ncols())?;
        Error::check_size("the number of measured values", design.nrows(), measured.len())?;
        Error::check_size("the side of the noise covariance", design.nrows(), noise.nrows())?;
        let noise = measurements::factor_noise(noise, 0)?;
        let (mut design, mut measured) = (design.to_owned(), measured.to_vec());
        noise.solve_lower(design.as_mut());
        noise.solve_lower(ColMut::from_slice_mut(&mut measured).as_mat_mut());
        let vector = dense::apply(design.transpose(), &measured);
        self.add(&variables, &Potential::new(vector, dense::gram(design.as_ref()))?)
    }

    /// Adds `block` to J between the nodes `a` (rows) and `b` (columns), and its transpose
    /// between `b` and `a`.
    pub fn add_coupling(&mut self, a: usize, b: usize, block: MatRef<f64>) -> Result<(), Error> {
        self.variables(&[a, b])?;
        let (rows, columns) = (self.nodes.range(a), self.nodes.range(b));
        Error::check_size("the coupling's number of rows", rows.len(), block.nrows())?;
        Error::check_size("the coupling's number of columns", columns.len(), block.ncols())?;
        for (i, row) in rows.enumerate() {
            for (j, column) in columns.clone().enumerate() {
                self.add_entry(row, column, block[(i, j)]);
            }
        }
        Ok(())
    }

    /// The model, in time about linear in the entries added.
    pub fn build(self) -> Result<Model, Error> {
        let precision = crate::sparse::mirrored(&self.lower.to_csr());
        Model::from_sparse_blocks(precision.view(), self.potential, self.nodes)
    }

    fn variables(&self, nodes: &[usize]) -> Result<Vec<usize>, Error> {
        nodes.iter().try_for_each(|&node| Error::check_index("node", node, self.nodes.count()))?;
        if let Some(at) = (1..nodes.len()).find(|&at| nodes[..at].contains(&nodes[at])) {
            return Err(Error::Invalid(format!(
                "an edge joins node index {} to itself",
                nodes[at]
            )));
        }
        Ok(nodes.iter().flat_map(|&node| self.nodes.range(node)).collect())
    }

    fn add(&mut self, variables: &[usize], potential: &Potential) -> Result<(), Error> {
        Error::check_size("the potential's dimension", variables.len(), potential.dimension())?;
        for (i, &row) in variables.iter().enumerate() {
            self.potential[row] += potential.vector()[i];
            for (j, &column) in variables[..=i].iter().enumerate() {
                self.add_entry(row, column, potential.precision()[(i, j)]);
            }
        }
        Ok(())
    }

    fn add_entry(&mut self, row: usize, column: usize, value: f64) {
        self.lower.add_triplet(row.max(column), row.min(column), value);
    }
}
