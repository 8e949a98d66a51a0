//! Which columns of a table to read, and as what.

use std::collections::HashMap;

use super::TableOptions;
use super::labels::{Content, names_times};
use crate::Error;

/// What is done with the cells of a column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    /// They are numbers, and go to this place in each row.
    Number(usize),
    Label,
    Group,
    Ignored,
    /// They must be empty, since the column has no name.
    Empty,
}

#[derive(Debug)]
pub(super) struct Columns {
    /// One for each cell of a row.
    pub(super) roles: Vec<Role>,
    /// The names of the columns of numbers.
    pub(super) names: Vec<String>,
    pub(super) index_name: Option<String>,
    pub(super) notes: Vec<String>,
}

impl Columns {
    /// Applies the options to columns with these names and contents.
    pub(super) fn choose(
        names: &[String],
        contents: &[Content],
        options: &TableOptions,
    ) -> Result<Self, Error> {
        let finder = Finder::new(names);
        let find = |name: &String| finder.find(name);
        let group = options.group.as_ref().map(find).transpose()?;
        let index = options.index.as_ref().map(find).transpose()?.filter(|&at| Some(at) != group);
        let listed = options.columns.iter().map(find).collect::<Result<Vec<_>, _>>()?;
        if let Some(at) = index.filter(|at| listed.contains(at)) {
            let message = format!("column {} holds the row labels, not numbers", names[at]);
            return Err(Error::new(message));
        }

        // A column is free until an option or a guess has given it a role.
        let mut is_free = vec![true; names.len()];
        for at in options.exclude.iter().map(find).chain(index.into_iter().chain(group).map(Ok)) {
            is_free[at?] = false;
        }
        let mut take = |at: &usize| std::mem::take(&mut is_free[*at]);
        let mut chosen: Vec<usize> = listed.iter().copied().filter(&mut take).collect();
        let free: Vec<usize> = (0..names.len()).filter(take).collect();
        let count = |kind| free.iter().filter(|&&at| contents[at] == kind).count();
        let (data, serials) = (count(Content::Data), count(Content::Serials));
        let needs_serials =
            listed.is_empty() && (data == 0 || options.expected_columns == Some(data + serials));
        let is_data = |at: &usize| match contents[*at] {
            Content::Serials => needs_serials,
            // Where there is nothing else, the first word is the fault to report.
            Content::Text => listed.is_empty() && data + serials == 0 && *at + 1 == names.len(),
            content => content == Content::Data,
        };
        let (data, mut labels): (Vec<usize>, Vec<usize>) = free.iter().copied().partition(is_data);
        labels.retain(|&at| contents[at] != Content::Nothing);
        if listed.is_empty() {
            chosen = data;
        }
        finder.check_names(&chosen)?;

        // Dates or ids say more than the row numbers of pandas or R.
        let timed = labels.iter().find(|&&at| options.is_series && names_times(&names[at]));
        let named = timed.or(labels.iter().find(|&&at| !names[at].is_empty()));
        let guessed = named.or(labels.first()).copied().filter(|_| index.is_none());
        labels.retain(|&at| Some(at) != guessed && listed.is_empty());
        let mut notes = Vec::from_iter(
            guessed.map(|at| format!("{} was taken as row labels", describe(names, &[at]))),
        );
        if !labels.is_empty() {
            let verb = if labels.len() == 1 { "was" } else { "were" };
            notes.push(format!("{} {verb} skipped as text or labels", describe(names, &labels)));
        }

        let unused =
            |&content| if content == Content::Nothing { Role::Empty } else { Role::Ignored };
        let mut roles: Vec<Role> = contents.iter().map(unused).collect();
        chosen.iter().enumerate().for_each(|(place, &at)| roles[at] = Role::Number(place));
        index.or(guessed).into_iter().for_each(|at| roles[at] = Role::Label);
        group.into_iter().for_each(|at| roles[at] = Role::Group);
        Ok(Self {
            roles,
            names: chosen.iter().map(|&at| names[at].clone()).collect(),
            index_name: index.or(guessed).map(|at| names[at].clone()),
            notes,
        })
    }

    pub(super) fn position(&self, role: Role) -> Option<usize> {
        self.roles.iter().position(|&found| found == role)
    }

    /// For each column of numbers, how many from it on go to consecutive places.
    pub(super) fn runs(&self) -> Vec<usize> {
        let follows =
            |a: &Role, b: &Role| matches!(*a, Role::Number(at) if *b == Role::Number(at + 1));
        self.roles.chunk_by(follows).flat_map(|run| (1..=run.len()).rev()).collect()
    }

    /// Keeps the columns of numbers at these places, each once, in this order.
    pub(super) fn keep(&mut self, places: &[usize]) {
        let (mut moved, mut names) = (vec![None; self.names.len()], Vec::new());
        for &place in places {
            if let Some(new @ None) = moved.get_mut(place) {
                *new = Some(Role::Number(names.len()));
                names.push(self.names[place].clone());
            }
        }
        for role in &mut self.roles {
            if let Role::Number(place) = *role {
                *role = moved[place].unwrap_or(Role::Ignored);
            }
        }
        self.names = names;
    }
}

fn describe(names: &[String], columns: &[usize]) -> String {
    const SHOWN: usize = 8;
    let name = |&at: &usize| match &names[at] {
        name if name.is_empty() => format!("number {}", at + 1),
        name => name.replace(char::is_control, " "),
    };
    let shown = Vec::from_iter(columns.iter().take(SHOWN).map(name)).join(", ");
    match columns.len() {
        1 if columns[0] == 0 && names[0].is_empty() => "the first column".into(),
        1 => format!("the column {shown}"),
        ..=SHOWN => format!("the columns {shown}"),
        count => format!("the columns {shown} and {} more", count - SHOWN),
    }
}

/// Finds columns by name.
struct Finder<'a> {
    names: &'a [String],
    /// The place of each name, or `None` where it repeats.
    exact: HashMap<&'a str, Option<usize>>,
    loose: std::cell::OnceCell<HashMap<String, Option<usize>>>,
}

impl<'a> Finder<'a> {
    fn new(names: &'a [String]) -> Self {
        Self { names, exact: places(names.iter().map(String::as_str)), loose: Default::default() }
    }

    fn find(&self, name: &str) -> Result<usize, Error> {
        let loose =
            || self.loose.get_or_init(|| places(self.names.iter().map(|n| n.to_lowercase())));
        match self.exact.get(name.trim()).or_else(|| loose().get(&name.trim().to_lowercase())) {
            Some(&Some(at)) => Ok(at),
            Some(None) => Err(Error::new(format!("several columns are called {name}"))),
            None => {
                let known = describe(self.names, &Vec::from_iter(0..self.names.len()));
                Err(Error::new(format!("no column is called {name}, among {known}")))
            }
        }
    }

    fn check_names(&self, chosen: &[usize]) -> Result<(), Error> {
        for &at in chosen {
            let (name, number) = (&self.names[at], at + 1);
            if name.is_empty() {
                return Err(Error::new(format!("column {number} has no name: name or delete it")));
            } else if self.exact[name.as_str()].is_none() {
                return Err(Error::new(format!(
                    "several columns are called {name}, from column {number} on: rename all but one"
                )));
            }
        }
        if chosen.is_empty() { Err(Error::new("no column is left to read")) } else { Ok(()) }
    }
}

fn places<Name: Eq + std::hash::Hash>(
    names: impl ExactSizeIterator<Item = Name>,
) -> HashMap<Name, Option<usize>> {
    let mut places = HashMap::with_capacity(names.len());
    for (at, name) in names.enumerate() {
        places.entry(name).and_modify(|place| *place = None).or_insert(Some(at));
    }
    places
}
