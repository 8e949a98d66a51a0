//! The form in which model files hold a hidden Markov model, which a person can also type.

use std::collections::BTreeMap;

use gauss_core::Error;
use gauss_core::faer::Mat;
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Key, Parameters, Start, StateStart, Varying};

/// [`Parameters`] as plain data, under the names of their [`Key`]s.
///
/// A number is a 1 by 1 matrix, and a list of matrices varies with time. A flat list is a vector,
/// the diagonal of a covariance, or the one row or column that the other shapes call for.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredModel(BTreeMap<String, Value>);

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
enum Value {
    Number(f64),
    Word(String),
    List(Vec<Value>),
}

impl Serialize for StoredModel {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        Key::ALL
            .iter()
            .filter_map(|(_, name)| self.0.get_key_value(*name))
            .try_for_each(|(name, value)| map.serialize_entry(name, value))?;
        map.end()
    }
}

impl<'de> Deserialize<'de> for StoredModel {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(BTreeMap::new()))
    }
}

/// A derived map would let a repeated key replace the first in silence.
impl<'de> de::Visitor<'de> for StoredModel {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an object of matrices")
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(name) = map.next_key::<String>()? {
            let value = map
                .next_value()
                .map_err(|error| de::Error::custom(format!("in {name}, {error}")))?;
            if self.0.insert(name.clone(), value).is_some() {
                return Err(de::Error::custom(format!("the key {name} is given twice")));
            }
        }
        Ok(self)
    }
}

/// A derived reader would copy each list once for every level that it lies below.
impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValueVisitor)
    }
}

struct ValueVisitor;

impl<'de> de::Visitor<'de> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a number, a word or a list")
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(Value::Number(number))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(Value::Number(number as f64))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(Value::Number(number as f64))
    }

    fn visit_str<E>(self, word: &str) -> Result<Value, E> {
        Ok(Value::Word(word.to_owned()))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Value, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(items)).map(Value::List)
    }
}

impl Value {
    fn each<T>(&self, read: impl Fn(&Self) -> Option<T>) -> Option<Vec<T>> {
        if let Self::List(items) = self {
            items.iter().map(read).collect::<Option<Vec<T>>>().filter(|items| !items.is_empty())
        } else {
            None
        }
    }

    fn number(&self) -> Option<f64> {
        if let &Self::Number(number) = self { Some(number) } else { None }
    }

    fn vector(&self) -> Option<Mat<f64>> {
        let entries =
            self.number().map(|number| vec![number]).or_else(|| self.each(Self::number))?;
        Some(Mat::from_fn(entries.len(), 1, |i, _| entries[i]))
    }

    fn matrix(&self) -> Option<Mat<f64>> {
        let rows = self.each(|row| row.each(Self::number))?;
        rows.iter()
            .all(|row| row.len() == rows[0].len())
            .then(|| Mat::from_fn(rows.len(), rows[0].len(), |i, j| rows[i][j]))
    }

    fn start(&self) -> Option<StateStart> {
        match self {
            Self::Word(word) if word == "diffuse" => Some(StateStart::Diffuse),
            Self::Word(word) if word == "stationary" => Some(StateStart::Stationary),
            _ => None,
        }
    }
}

fn is_vector(key: Key) -> bool {
    matches!(key, Key::StateIntercept | Key::ObservationIntercept | Key::InitialMean)
}

impl StoredModel {
    /// The `format` of a model file that holds this.
    pub const FORMAT: &'static str = "gauss-hmm";
    /// The newest `version` of that format.
    pub const VERSION: u32 = 1;

    /// The parameters, for [`crate::Model::new`] to check. An unknown key is an error.
    pub fn to_parameters(&self) -> Result<Parameters, Error> {
        let known = Key::ALL.map(|(_, name)| name);
        if let Some(name) = self.0.keys().find(|name| {
            !known.contains(&name.as_str()) && !["format", "version"].contains(&name.as_str())
        }) {
            return Err(Error::Invalid(format!(
                "the key {name} is unknown; the keys are {}",
                known.join(", ")
            )));
        }
        let required = |key, rows| {
            self.read(key, rows)?.ok_or_else(|| Error::Invalid(format!("the key {key} is missing")))
        };
        let transition = required(Key::Transition, 1)?;
        let d = transition.at(0).nrows();
        let observation = required(Key::Observation, if d == 1 { usize::MAX } else { 1 })?;
        let m = observation.at(0).nrows();
        let constant = |key| match self.read(key, d)? {
            Some(list) if !list.is_constant() => {
                Err(Error::Invalid(format!("{key} cannot vary with time")))
            }
            list => Ok(list.map(|mut list| list.0.remove(0))),
        };
        let words = self.0.get("initial_covariance").and_then(|value| {
            value.start().map(Start::All).or_else(|| value.each(Value::start).map(Start::Each))
        });
        Ok(Parameters {
            process_noise: required(Key::ProcessNoise, d)?,
            observation_noise: required(Key::ObservationNoise, m)?,
            noise_loading: self.read(Key::NoiseLoading, d)?,
            state_intercept: self.read(Key::StateIntercept, d)?,
            observation_intercept: self.read(Key::ObservationIntercept, m)?,
            state_input: self.read(Key::StateInput, d)?,
            observation_input: self.read(Key::ObservationInput, m)?,
            initial_mean: constant(Key::InitialMean)?,
            initial_covariance: match words {
                Some(start) => start,
                None => constant(Key::InitialCovariance)?
                    .map_or(Start::All(StateStart::Diffuse), Start::Known),
            },
            transition,
            observation,
        })
    }

    /// The value of a key whose matrices should have this many rows.
    fn read(&self, key: Key, rows: usize) -> Result<Option<Varying>, Error> {
        let Some(value) = self.0.get(&key.to_string()) else { return Ok(None) };
        let flat = |value: &Value| {
            value.vector().map(|column| match key {
                _ if key.is_covariance() => Mat::from_fn(column.nrows(), column.nrows(), |i, j| {
                    f64::from(i == j) * column[(i, 0)]
                }),
                _ if rows == 1 && !is_vector(key) => column.transpose().to_owned(),
                _ => column,
            })
        };
        let constant = flat(value).or_else(|| {
            value.matrix().filter(|matrix| !is_vector(key) || matrix.shape() == (rows, 1))
        });
        let over_time = || {
            value.each(|item| {
                item.matrix()
                    .or_else(|| flat(item).filter(|_| is_vector(key) || item.number().is_some()))
            })
        };
        let words = if key == Key::InitialCovariance {
            ", \"diffuse\", \"stationary\" or a list of those words"
        } else {
            " or a list of matrices"
        };
        let list = constant.map(|matrix| vec![matrix]).or_else(over_time);
        list.map(|list| Some(Varying(list))).ok_or_else(|| {
            Error::Invalid(format!(
                "{key} must be a number, a matrix with rows of one length{words}"
            ))
        })
    }
}

impl From<&Parameters> for StoredModel {
    fn from(parameters: &Parameters) -> Self {
        let word = |kind: &StateStart| {
            Value::Word(if *kind == StateStart::Diffuse { "diffuse" } else { "stationary" }.into())
        };
        let value = |key: Key| {
            let write = |matrix: &Mat<f64>, is_flat: bool| {
                let row = |i: usize| {
                    Value::List(matrix.row(i).iter().map(|&entry| Value::Number(entry)).collect())
                };
                Value::List(
                    (0..matrix.nrows())
                        .map(|i| if is_flat { Value::Number(matrix[(i, 0)]) } else { row(i) })
                        .collect(),
                )
            };
            match (parameters.get(key), &parameters.initial_covariance) {
                ([], Start::All(kind)) if key == Key::InitialCovariance => Some(word(kind)),
                ([], Start::Each(kinds)) if key == Key::InitialCovariance => {
                    Some(Value::List(kinds.iter().map(word).collect()))
                }
                ([], _) => None,
                ([constant], _) => Some(write(constant, is_vector(key))),
                (list, _) => Some(Value::List(
                    list.iter().map(|matrix| write(matrix, is_vector(key))).collect(),
                )),
            }
        };
        Self(
            Key::ALL
                .into_iter()
                .filter_map(|(key, name)| Some((name.to_owned(), value(key)?)))
                .collect(),
        )
    }
}
