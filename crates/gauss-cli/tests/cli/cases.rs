//! The acceptance cases in `tests/cases`, whose README gives the format.

use std::path::Path;

use regex::RegexBuilder;
use serde_json::Value;

use crate::{gauss, repository};

#[test]
fn every_case_passes() {
    let folders = |path: &Path| {
        std::fs::read_dir(path)
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .filter(|path| path.is_dir())
    };
    let cases: Vec<_> = folders(&repository().join("tests/cases"))
        .flat_map(|group| folders(&group).collect::<Vec<_>>())
        .collect();
    assert!(!cases.is_empty());
    let mut faults = Vec::new();
    for folder in cases {
        let case: Value =
            serde_json::from_slice(&std::fs::read(folder.join("case.json")).unwrap()).unwrap();
        let scratch = tempfile::tempdir().unwrap();
        for run in items(&case["runs"]) {
            let fault = check(&folder, scratch.path(), run).err();
            faults.extend(
                fault.map(|fault| format!("{}: {}: {fault}", folder.display(), run["args"])),
            );
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn require(holds: bool, fault: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault()) }
}

fn matches(pattern: &Value, text: &str) -> Result<(), String> {
    let regex =
        RegexBuilder::new(pattern.as_str().unwrap()).case_insensitive(true).build().unwrap();
    require(regex.is_match(text), || format!("{pattern} is not in {text:?}"))
}

fn check(folder: &Path, scratch: &Path, run: &Value) -> Result<(), String> {
    let arguments = items(&run["args"])
        .iter()
        .map(|word| word.as_str().unwrap().replace("{out}", scratch.to_str().unwrap()));
    let output = gauss(folder, &arguments.chain(["--json".into()]).collect::<Vec<_>>());
    let (status, error) =
        (Value::from(output.status.code()), String::from_utf8_lossy(&output.stderr));
    let is_allowed =
        run.get("exit").map_or(status == 0, |allowed| items(allowed).contains(&status));
    require(is_allowed, || format!("status {status}: {error}"))?;
    if status != 0 {
        require(!error.trim().is_empty(), || "no message".into())?;
        return items(&run["message"]).iter().try_for_each(|pattern| matches(pattern, &error));
    }
    let report: Value =
        serde_json::from_slice(&output.stdout).map_err(|error| error.to_string())?;
    require(report["seconds"].is_object() && report["warnings"].is_array(), || {
        "no seconds or warnings".into()
    })?;
    for key in items(&run["absent"]) {
        require(report.get(key.as_str().unwrap()).is_none(), || format!("it has {key}"))?;
    }
    run.get("warning")
        .map_or(Ok(()), |pattern| matches(pattern, &report["warnings"].to_string()))?;
    run["expect"].as_object().into_iter().flatten().try_for_each(|(path, rule)| {
        let found = path.split('.').fold(&report, |value, key| &value[key]);
        follows(found, rule).map_err(|fault| format!("{path} {fault}"))
    })
}

/// The numbers of nested arrays, with NaN for anything else.
fn numbers(value: &Value) -> Vec<f64> {
    value.as_array().map_or_else(
        || vec![value.as_f64().unwrap_or(f64::NAN)],
        |items| items.iter().flat_map(numbers).collect(),
    )
}

fn shape(value: &Value) -> Vec<usize> {
    std::iter::successors(value.as_array(), |items| items.first()?.as_array())
        .map(Vec::len)
        .collect()
}

fn follows(found: &Value, rule: &Value) -> Result<(), String> {
    let picked = rule
        .get("at")
        .map(|at| numbers(at).iter().map(|&index| found[index as usize].clone()).collect());
    let found = picked.as_ref().unwrap_or(found);
    if let Some(expected) = rule.get("equals") {
        return require(found == expected, || format!("is {found}, not {expected}"));
    }
    let (values, limit) =
        (numbers(found), |key: &str, default: f64| rule[key].as_f64().unwrap_or(default));
    let allowed = limit("at_least", f64::MIN)..=limit("at_most", f64::MAX);
    require(!values.is_empty() && values.iter().all(|value| allowed.contains(value)), || {
        format!("is out of range: {found}")
    })?;
    require(
        values.windows(2).all(|pair| pair[1] >= pair[0] - limit("falls_at_most", f64::INFINITY)),
        || "falls".into(),
    )?;
    if rule["symmetric"] == true {
        let n = items(found).len();
        require((0..n * n).all(|at| values[at] == values[at % n * n + at / n]), || {
            "is not symmetric".into()
        })?;
    }
    let Some(expected) = rule.get("value") else { return Ok(()) };
    require(shape(found) == shape(expected), || format!("has the shape {:?}", shape(found)))?;
    let slack = rule.get("within").map_or(vec![0.0], numbers);
    values.iter().zip(numbers(expected)).zip(slack.iter().cycle()).try_for_each(
        |((value, expected), slack)| {
            let is_close =
                (value - expected).abs() <= slack + limit("relative", 0.0) * expected.abs();
            require(is_close, || format!("holds {value}, not {expected}"))
        },
    )
}
