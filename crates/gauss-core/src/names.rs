//! The names of a model's variables.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use crate::{Error, Variable};

/// One distinct name per variable. Numbered names (`1`, `2`, ...) take no memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Names(Kind);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Kind {
    Numbered(usize),
    /// Some of the numbered names, by their indices.
    Selected(Vec<usize>),
    Given(Vec<String>),
}

impl Names {
    /// The names `1` to `count`.
    pub fn numbered(count: usize) -> Self {
        Self(Kind::Numbered(count))
    }

    /// The given names, which must all differ.
    pub fn new(names: impl IntoIterator<Item = impl Into<String>>) -> Result<Self, Error> {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        let mut seen = HashSet::with_capacity(names.len());
        match names.iter().find(|name| !seen.insert(name.as_str())) {
            Some(name) => Err(Error::Invalid(format!("two variables are called {name}"))),
            None => Ok(Self(Kind::Given(names))),
        }
    }

    /// The number of names.
    pub fn len(&self) -> usize {
        match &self.0 {
            Kind::Numbered(count) => *count,
            Kind::Selected(indices) => indices.len(),
            Kind::Given(names) => names.len(),
        }
    }

    /// Whether there are no names.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The name of the variable at `index`, which must be in range.
    pub fn get(&self, index: usize) -> Cow<'_, str> {
        match &self.0 {
            Kind::Numbered(_) => (index + 1).to_string().into(),
            Kind::Selected(indices) => (indices[index] + 1).to_string().into(),
            Kind::Given(names) => names[index].as_str().into(),
        }
    }

    /// All the names, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Cow<'_, str>> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// The variable at `index`, as errors name it.
    pub fn variable(&self, index: usize) -> Variable {
        Variable { index, name: self.get(index).into_owned() }
    }

    /// Puts these names into an error that calls variables by number.
    pub fn label(&self, error: Error) -> Error {
        error.renamed(|index| self.variable(index))
    }

    /// The names at the distinct `indices`.
    #[must_use]
    pub fn select(&self, indices: &[usize]) -> Self {
        Self(match &self.0 {
            Kind::Numbered(_) => Kind::Selected(indices.to_vec()),
            Kind::Selected(all) => Kind::Selected(indices.iter().map(|&i| all[i]).collect()),
            Kind::Given(all) => Kind::Given(indices.iter().map(|&i| all[i].clone()).collect()),
        })
    }

    /// The index of one name, matched as by [`Names::find_all`].
    pub fn find(&self, name: &str) -> Result<usize, Error> {
        Ok(self.find_all(&[name])?[0])
    }

    /// The index of each of the `wanted` names, matched as by [`Names::matches`].
    pub fn find_all(&self, wanted: &[impl AsRef<str>]) -> Result<Vec<usize>, Error> {
        let found = self.matches(wanted).into_iter().zip(wanted);
        found.map(|(index, name)| index.ok_or_else(|| self.unknown(name.as_ref()))).collect()
    }

    /// The index of each of the `wanted` names that exists. Case and outer spaces are ignored
    /// where only one variable then fits. The cost is linear in both lists.
    pub fn matches(&self, wanted: &[impl AsRef<str>]) -> Vec<Option<usize>> {
        let wanted = wanted.iter().map(AsRef::as_ref);
        if let Kind::Numbered(count) = self.0 {
            let number = |name: &str| name.trim().parse::<usize>().ok()?.checked_sub(1);
            return wanted.map(|name| number(name).filter(|&index| index < count)).collect();
        }
        let fold = |name: &str| name.trim().to_lowercase();
        let exact: HashMap<_, _> = self.iter().zip(0..).collect();
        let mut loose = HashMap::with_capacity(self.len());
        for (index, name) in self.iter().enumerate() {
            loose.entry(fold(&name)).and_modify(|found| *found = None).or_insert(Some(index));
        }
        wanted.map(|name| exact.get(name).copied().or_else(|| *loose.get(&fold(name))?)).collect()
    }

    fn unknown(&self, name: &str) -> Error {
        let known = match self.0 {
            Kind::Numbered(count) => format!("variables 1 to {count}"),
            _ => Variable::list(&(0..self.len()).map(|i| self.variable(i)).collect::<Vec<_>>()),
        };
        Error::Invalid(format!("no variable is called {name}, among {known}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_is_ignored_only_where_that_is_unambiguous() {
        let names = Names::new(["Age", "pH", "PH"]).unwrap();
        assert_eq!(names.matches(&[" age", "PH", "ph"]), [Some(0), Some(2), None]);
    }

    #[test]
    fn numbers_count_from_one_and_survive_selection() {
        let names = Names::numbered(5);
        assert_eq!(names.matches(&["0", "1", "5", "6"]), [None, Some(0), Some(4), None]);
        assert_eq!(names.select(&[1, 3, 4]).select(&[1]).get(0), "4");
    }

    #[test]
    fn a_repeated_name_is_refused() {
        assert!(Names::new(["a", "b", "a"]).unwrap_err().to_string().contains("called a"));
    }
}
