//! Passing messages up or down a tree, in parallel over subtrees and without recursion.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use gauss_core::parallel;

use super::NONE;
use super::supernodes::Outline;

/// How many pieces the leaves are cut into. It does not depend on the number of threads.
const PIECES: f64 = 128.0;
/// The least work, in multiplications, that repays a task.
const LEAST_TASK: f64 = 1e6;

/// A forest in postorder, cut into *tasks*: runs of consecutive vertices for one thread. A task
/// needs only tasks of earlier *waves*.
#[derive(Clone, Debug)]
pub(super) struct Tree {
    parent: Vec<u32>,
    /// The number of vertices in each subtree, which lets a vertex skip from child to child.
    size: Vec<u32>,
    tasks: Vec<(Range<usize>, usize)>,
}

impl Tree {
    pub(super) fn new(outlines: &[Outline]) -> Self {
        let parent: Vec<u32> = outlines.iter().map(|outline| outline.parent).collect();
        let mut work: Vec<f64> = outlines.iter().map(Outline::work).collect();
        let piece = LEAST_TASK.max(work.iter().sum::<f64>() / PIECES);
        let mut size = vec![1; outlines.len()];
        for (vertex, &up) in parent.iter().enumerate().filter(|&(_, &up)| up != NONE) {
            work[up as usize] += work[vertex];
            size[up as usize] += size[vertex];
        }
        let mut tree = Self { parent, size, tasks: Vec::new() };
        tree.cut(&work, piece);
        tree
    }

    /// Light subtrees are packed whole into the first wave. Above them, each unbranched path is
    /// a task.
    fn cut(&mut self, subtree_work: &[f64], piece: f64) {
        let is_heavy = |vertex: usize| subtree_work.get(vertex).is_none_or(|&work| work > piece);
        let mut wave_of = vec![0; self.parent.len()];
        let mut packed = f64::INFINITY;
        for vertex in 0..self.parent.len() {
            let (start, wave, extends) = if is_heavy(vertex) {
                packed = f64::INFINITY;
                let mut heavy = self.children(vertex).filter(|&child| is_heavy(child));
                let extends =
                    vertex > 0 && heavy.next() == Some(vertex - 1) && heavy.next().is_none();
                let latest = self.children(vertex).map(|child| wave_of[child]).max().unwrap_or(0);
                (vertex, latest + usize::from(!extends), extends)
            } else if is_heavy(self.parent[vertex] as usize) {
                let extends = packed + subtree_work[vertex] <= piece;
                packed = subtree_work[vertex] + if extends { packed } else { 0.0 };
                (vertex + 1 - self.size[vertex] as usize, 0, extends)
            } else {
                continue;
            };
            wave_of[vertex] = wave;
            match self.tasks.last_mut() {
                Some((range, _)) if extends => range.end = vertex + 1,
                _ => self.tasks.push((start..vertex + 1, wave)),
            }
        }
    }

    /// The children of `vertex`, last first.
    pub(super) fn children(&self, vertex: usize) -> impl Iterator<Item = usize> {
        let first = vertex + 1 - self.size[vertex] as usize;
        let before = move |end: usize| (end > first).then(|| end - 1);
        std::iter::successors(before(vertex), move |&child| {
            before(child + 1 - self.size[child] as usize)
        })
    }

    pub(super) fn parent(&self, vertex: usize) -> Option<usize> {
        (self.parent[vertex] != NONE).then(|| self.parent[vertex] as usize)
    }

    /// The last vertex of each task.
    pub(super) fn task_ends(&self) -> impl Iterator<Item = usize> {
        self.tasks.iter().map(|(range, _)| range.end - 1)
    }

    /// The vertices whose message from their parent waits for a later task.
    pub(super) fn handed_down(&self) -> impl Iterator<Item = usize> {
        self.tasks.iter().flat_map(|(range, _)| {
            range.clone().filter(|&vertex| self.parent(vertex).is_some_and(|up| up >= range.end))
        })
    }

    /// Visits children before parents. Each visit gets the vertex's entry of `outputs` and the
    /// messages of its children, and returns its own message. The first error ends the pass.
    pub(super) fn upward<Output: Send, Message: Send, E: Send>(
        &self,
        outputs: &mut [Output],
        visit: impl Fn(
            usize,
            &mut Output,
            &mut dyn Iterator<Item = (usize, Message)>,
        ) -> Result<Message, E>
        + Sync,
    ) -> Result<(), E> {
        let mail = Mail::new(outputs.len());
        self.waves(outputs).into_iter().try_for_each(|wave| {
            let results = parallel::map(wave, |(range, outputs)| {
                range.zip(outputs).try_for_each(|(vertex, output)| {
                    let mut messages =
                        self.children(vertex).filter_map(|child| Some((child, mail.take(child)?)));
                    visit(vertex, output, &mut messages).map(|message| mail.post(vertex, message))
                })
            });
            results.into_iter().collect()
        })
    }

    /// Visits parents before children. Each visit gets the vertex's entry of `outputs` and its
    /// parent's message, and posts a message to each child.
    pub(super) fn downward<Output: Send, Message: Send>(
        &self,
        outputs: &mut [Output],
        visit: impl Fn(usize, &mut Output, Option<Message>, &Mail<Message>) + Sync,
    ) {
        let mail = Mail::new(outputs.len());
        for wave in self.waves(outputs).into_iter().rev() {
            parallel::map(wave, |(range, outputs)| {
                range
                    .zip(outputs)
                    .rev()
                    .for_each(|(vertex, output)| visit(vertex, output, mail.take(vertex), &mail));
            });
        }
    }

    fn waves<'a, T>(&self, outputs: &'a mut [T]) -> Vec<Vec<(Range<usize>, &'a mut [T])>> {
        let mut waves = Vec::new();
        let outputs = parallel::split(outputs, self.tasks.iter().map(|(range, _)| range.len()));
        for ((range, wave), outputs) in self.tasks.iter().zip(outputs) {
            waves.resize_with(waves.len().max(wave + 1), Vec::new);
            waves[*wave].push((range.clone(), outputs));
        }
        waves
    }
}

/// One box for the message on the edge above each vertex. The locks are never contended.
pub(super) struct Mail<Message>(Vec<Mutex<Option<Message>>>);

impl<Message> Mail<Message> {
    fn new(count: usize) -> Self {
        Self((0..count).map(|_| Mutex::new(None)).collect())
    }

    pub(super) fn post(&self, vertex: usize, message: Message) {
        *self.0[vertex].lock().unwrap_or_else(PoisonError::into_inner) = Some(message);
    }

    fn take(&self, vertex: usize) -> Option<Message> {
        self.0[vertex].lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}
