//! The state of belief propagation, and single sweeps.

use gauss_core::faer::{Mat, MatRef};
use gauss_core::kernel::Dynamic;
use gauss_core::{Convergence, Error, Outcome, Potential, dense, vector};
use gauss_graph::{Certificate, Marginals, Model, SpanningForest, UnitDiagonal, ensure_memory};

use crate::beliefs::{Beliefs, Estimates};
use crate::inbox::BadPivot;
use crate::network::{Messages, Network, Pair};
use crate::outbox::{self, Outbox};
use crate::stage::Stage;
use crate::{Failure, Options, Schedule, Version, tree};

/// Gaussian belief propagation on one model.
///
/// A sweep costs O(d³) per edge for nodes of size d, and gives the same messages on any number of
/// threads. Messages can converge on a matrix that is not positive definite, so no beliefs are
/// returned before [`Model::certify`], or on a forest the pivots, have ruled that out.
#[derive(Debug)]
pub struct BeliefPropagation<'a> {
    pub(crate) network: Network<'a>,
    pub(crate) options: Options,
    schedule: Schedule,
    pub(crate) forest: Option<SpanningForest>,
    everyone: Stage,
    colours: Vec<Stage>,
    pub(crate) messages: Messages,
    reversed: bool,
    /// The messages of the sweep before, where a synchronous sweep cannot work in place.
    spare: Option<Messages>,
    pub(crate) cavities: Option<Messages>,
    /// Present once the precisions have settled, after which sweeps only move the vectors.
    pub(crate) gains: Option<Vec<f64>>,
    pub(crate) estimates: Estimates,
    certificate: Option<Certificate>,
    /// Present while the messages are those of an exact pass over a forest.
    log_det: Option<f64>,
    pub(crate) sweeps: usize,
    pub(crate) residuals: Vec<f64>,
}

impl<'a> BeliefPropagation<'a> {
    /// Prepares the first messages, in O(edges).
    pub fn new(model: &'a Model, options: Options) -> Result<Self, Error> {
        Self::on_forest(model, options, model.graph().as_forest())
    }

    pub(crate) fn on_forest(
        model: &'a Model,
        options: Options,
        forest: Option<SpanningForest>,
    ) -> Result<Self, Error> {
        Error::check_positive("the tolerance", options.stopping.tolerance)?;
        if !(0.0..1.0).contains(&options.damping) {
            return Err(Error::Invalid(format!(
                "damping must be at least 0 and below 1, not {}",
                options.damping
            )));
        }
        let schedule = match (options.schedule, &forest) {
            (Some(Schedule::Tree), None) => {
                return Err(Error::Invalid(
                    "the tree schedule needs a forest, but this graph has loops".into(),
                ));
            }
            (Some(schedule), _) => schedule,
            (None, Some(_)) => Schedule::Tree,
            (None, None) => Schedule::InPlace,
        };
        let network = Network::new(model);
        ensure_memory("the set of messages", 2.0 * network.message_bytes())?;
        let mut propagation = Self {
            everyone: Stage::whole(model),
            colours: if schedule == Schedule::InPlace { Stage::colours(model) } else { Vec::new() },
            messages: network.zero_messages(),
            cavities: (options.version == Version::AboutSender).then(|| network.zero_messages()),
            estimates: Estimates::new(model),
            reversed: false,
            spare: None,
            gains: None,
            certificate: None,
            log_det: None,
            sweeps: 0,
            residuals: Vec::new(),
            network,
            options,
            schedule,
            forest,
        };
        // From zero messages the cavities are the nodes' own potentials, where version 2 starts.
        if propagation.cavities.is_some()
            && let Err(BadPivot(index)) = propagation.sweep_synchronously(0.0)
        {
            model.certify()?;
            return Err(Error::NotPositiveDefinite { variable: model.names().variable(index) });
        }
        Ok(propagation)
    }

    /// The schedule in use.
    pub fn schedule(&self) -> Schedule {
        self.schedule
    }

    /// The relative residual after each sweep of the latest [`BeliefPropagation::run`] on loops.
    pub fn residuals(&self) -> &[f64] {
        &self.residuals
    }

    /// Replaces h and keeps the messages, so that the next run starts warm.
    pub fn set_potential(&mut self, potential: Vec<f64>) -> Result<(), Error> {
        self.network.model.check_vector("the potential vector", &potential)?;
        // A relative residual cannot reach a solution of zero from anywhere else.
        if potential.iter().all(|&entry| entry == 0.0) {
            self.clear_vectors();
        }
        (self.network.potential, self.sweeps, self.log_det) = (potential, 0, None);
        Ok(())
    }

    /// Sends every message once, without acceleration.
    pub fn sweep(&mut self) -> Result<(), Failure> {
        (self.sweeps, self.log_det) = (self.sweeps + 1, None);
        let damping = self.options.damping;
        let is_plain = damping == 0.0 && self.cavities.is_none() && self.gains.is_none();
        let result = match self.schedule {
            Schedule::Tree => self.sweep_forest(),
            Schedule::Parallel if is_plain && (self.reversed || self.spare.is_none()) => {
                self.reply()
            }
            Schedule::Parallel => self.sweep_synchronously(damping),
            Schedule::InPlace => {
                self.colours.iter().try_for_each(|stage| self.send(&self.messages, stage, damping))
            }
        };
        result.map_err(|pivot| self.bad_pivot(pivot))
    }

    fn reply(&mut self) -> Result<(), BadPivot> {
        let reply = if self.reversed { outbox::reply::<true> } else { outbox::reply::<false> };
        self.reversed = !self.reversed;
        reply(&self.network, &self.messages, &self.everyone)
    }

    pub(crate) fn sweep_synchronously(&mut self, damping: f64) -> Result<(), BadPivot> {
        let mut old = self.spare.take().unwrap_or_else(|| self.network.zero_messages());
        std::mem::swap(&mut old.vectors, &mut self.messages.vectors);
        if self.gains.is_none() {
            std::mem::swap(&mut old.precisions, &mut self.messages.precisions);
        }
        let result = self.send(&old, &self.everyone, damping);
        self.spare = Some(old);
        result
    }

    fn outbox(&self, damping: f64) -> Outbox<'_> {
        let cavities = self.cavities.as_ref().map(|cavities| self.network.slots(cavities));
        Outbox { target: self.network.slots(&self.messages), cavities, damping }
    }

    fn send(&self, source: &Messages, stage: &Stage, damping: f64) -> Result<(), BadPivot> {
        match &self.gains {
            Some(gains) => self.outbox(damping).sweep_vectors(&self.network, source, stage, gains),
            None => self.outbox(damping).sweep(&self.network, source, stage),
        }
    }

    pub(crate) fn sweep_forest(&mut self) -> Result<(), BadPivot> {
        if let Some(forest) = &self.forest {
            self.messages.vectors.clear();
            self.messages.precisions.clear();
            (self.reversed, self.gains) = (false, None);
            self.log_det =
                Some(tree::sweep(&self.network, &self.messages, self.outbox(0.0), forest)?);
        }
        Ok(())
    }

    /// Has sweeps leave the slots at rest from the next on, and returns whether they are now.
    pub(crate) fn hold_slots(&mut self) -> bool {
        if self.schedule == Schedule::Parallel {
            self.spare.get_or_insert_with(|| self.network.zero_messages());
        }
        !self.reversed
    }

    /// Fixes the precisions. The slots must be at rest.
    pub(crate) fn freeze(&mut self) -> Result<(), Failure> {
        let gains = outbox::gains(&self.network, &self.messages, &self.everyone);
        self.gains = Some(gains.map_err(|pivot| self.bad_pivot(pivot))?);
        Ok(())
    }

    pub(crate) fn clear_vectors(&mut self) {
        self.messages.vectors.clear();
        self.cavities.iter_mut().for_each(|cavities| cavities.vectors.clear());
    }

    /// The current message between two neighbours, in the [`Version`] that the options chose.
    pub fn message(&self, from: usize, to: usize) -> Result<Potential, Error> {
        let model = self.network.model;
        let not_neighbors =
            || Error::Invalid(format!("the nodes at indices {from} and {to} are not neighbours"));
        let arc = model.graph().arc(from, to).ok_or_else(not_neighbors)?;
        let (messages, slot, about) = match &self.cavities {
            Some(cavities) => (cavities, arc, from),
            None if self.reversed => (&self.messages, arc, to),
            None => (&self.messages, self.network.reverse[arc] as usize, to),
        };
        let size = Dynamic(model.nodes().range(about).len());
        let mut pair = Pair::zeros(size);
        self.network.slots(messages).read::<_, true>(slot, size, &mut pair, |_, stored| stored);
        let (vector, precision) = pair.parts(size);
        let mut precision: Mat<f64> =
            MatRef::from_row_major_slice(precision, size.0, size.0).to_owned();
        dense::mirror_lower(precision.as_mut());
        Potential::new(vector.to_vec(), precision)
    }

    /// The beliefs as the messages stand.
    pub fn beliefs(&mut self) -> Result<Beliefs, Failure> {
        let model = self.network.model;
        self.update_estimates()?;
        let nodes = self.estimates.moments(model).map_err(|overflow| match self.log_det {
            Some(_) => self.certify().err().unwrap_or(overflow).into(),
            None => self.failure(Outcome::Diverged, None),
        })?;
        let (nodes, exact) = match self.log_det {
            Some(log_det) => {
                let estimate = || gauss_graph::Factor::new(model)?.rounding_error();
                let Marginals { nodes, rounding_error, .. } =
                    Marginals::checked(model, nodes, log_det, estimate)?;
                (nodes, Some((log_det, rounding_error)))
            }
            None => self.certify().map(|_| (nodes, None))?,
        };
        let (unit, potential) = (UnitDiagonal::new(model)?, &self.network.potential);
        let norm = unit.residual(potential, nodes.mean(), &mut vec![0.0; potential.len()]);
        let residual = gauss_graph::Stopping::relative(norm, vector::norm(&unit.scaled(potential)));
        Ok(Beliefs { nodes, exact, sweeps: self.sweeps, residual })
    }

    /// Returns the relative change in the precisions since the last call.
    pub(crate) fn update_estimates(&mut self) -> Result<f64, Failure> {
        let update = match (self.reversed, &self.gains) {
            (true, _) => Estimates::update::<true, true>,
            (false, None) => Estimates::update::<false, true>,
            (false, Some(_)) => Estimates::update::<false, false>,
        };
        update(&mut self.estimates, &self.network, &self.messages, &self.everyone)
            .map_err(|pivot| self.bad_pivot(pivot))
    }

    pub(crate) fn certify(&mut self) -> Result<Certificate, Error> {
        let certificate = self.certificate.map_or_else(|| self.network.model.certify(), Ok)?;
        Ok(*self.certificate.insert(certificate))
    }

    pub(crate) fn bad_pivot(&mut self, BadPivot(variable): BadPivot) -> Failure {
        self.failure(Outcome::NotPositiveDefinite, Some(variable))
    }

    /// Blames the model if it is not positive definite, and otherwise the method.
    pub(crate) fn failure(&mut self, outcome: Outcome, variable: Option<usize>) -> Failure {
        if let Err(error) = self.certify() {
            return error.into();
        }
        let residual = self.residuals.last().copied().unwrap_or(f64::NAN);
        let place = match variable {
            Some(index) => {
                Some(format!(", at variable {},", self.network.model.names().get(index)))
            }
            None => (residual <= self.options.stopping.tolerance)
                .then(|| ", with a small residual but means or precisions still in doubt,".into()),
        };
        Failure::NotConverged {
            method: format!("belief propagation{}", place.unwrap_or_default()),
            convergence: Convergence { outcome, iterations: self.sweeps, residual },
            last: Box::new(self.estimates.mean.clone()),
        }
    }
}
