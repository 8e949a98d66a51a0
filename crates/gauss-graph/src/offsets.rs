//! Where consecutive items of varying length start.

use std::ops::Range;

/// The ranges of items laid end to end. Items of one length take no memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offsets(Kind);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Kind {
    Even { length: usize, count: usize },
    Uneven(Vec<usize>),
}

impl Offsets {
    /// `count` items of one length.
    pub fn even(length: usize, count: usize) -> Self {
        Self(Kind::Even { length, count })
    }

    /// Items of the given lengths.
    pub fn from_lengths(lengths: impl Iterator<Item = usize> + Clone) -> Self {
        let length = lengths.clone().next().unwrap_or(1);
        if lengths.clone().all(|other| other == length) {
            return Self::even(length, lengths.count());
        }
        let ends = lengths.scan(0, |end, length| {
            *end += length;
            Some(*end)
        });
        Self(Kind::Uneven(std::iter::once(0).chain(ends).collect()))
    }

    /// The number of items.
    pub fn count(&self) -> usize {
        match &self.0 {
            Kind::Even { count, .. } => *count,
            Kind::Uneven(starts) => starts.len() - 1,
        }
    }

    /// Where `item` starts. One past the last item gives the total length.
    #[inline]
    pub fn start(&self, item: usize) -> usize {
        match &self.0 {
            Kind::Even { length, .. } => item * length,
            Kind::Uneven(starts) => starts[item],
        }
    }

    /// The range of `item`.
    #[inline]
    pub fn range(&self, item: usize) -> Range<usize> {
        self.start(item)..self.start(item + 1)
    }

    /// The length of each item, in order.
    pub fn lengths(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.count()).map(|item| self.range(item).len())
    }

    /// The sum of the lengths.
    pub fn total(&self) -> usize {
        self.start(self.count())
    }

    /// The length that all items share, if they do.
    pub fn shared_length(&self) -> Option<usize> {
        match self.0 {
            Kind::Even { length, .. } => Some(length),
            Kind::Uneven(_) => None,
        }
    }

    /// The greatest length.
    pub fn longest(&self) -> usize {
        self.shared_length().or_else(|| self.lengths().max()).unwrap_or(0)
    }

    /// The item whose range holds `position`.
    #[inline]
    pub fn item_at(&self, position: usize) -> usize {
        match &self.0 {
            Kind::Even { length: 1, .. } => position,
            Kind::Even { length, .. } => position / length,
            Kind::Uneven(starts) => starts.partition_point(|&start| start <= position) - 1,
        }
    }

    /// The offsets of one square block per item.
    #[must_use]
    pub fn squared(&self) -> Self {
        match self.0 {
            Kind::Even { length, count } => Self::even(length * length, count),
            Kind::Uneven(_) => Self::from_lengths(self.lengths().map(|length| length * length)),
        }
    }
}
