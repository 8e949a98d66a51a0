//! The commands in the README and the manual, with the output shown under them.

use std::path::Path;

use crate::{Desk, repository};

/// Runs each `$ gauss` line of a page's `console` blocks, in one folder per page that starts as a
/// copy of `examples/`. Any lines shown under a command must be printed, in order; `...` in a line
/// stands for any text.
#[test]
fn the_commands_in_the_docs_print_what_is_shown() {
    let manual =
        std::fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut commands = 0;
    for page in manual.filter(|path| path.is_file()).chain([repository().join("README.md")]) {
        let (text, desk) = (std::fs::read_to_string(&page).unwrap(), Desk::with(&[]));
        copy(&repository().join("examples"), &desk.path("examples"));
        for block in text.split("```console").skip(1).map(|rest| rest.split("```").next().unwrap())
        {
            for session in block.split("\n$ ").skip(1) {
                let (line, shown) = session.split_once('\n').unwrap_or((session, ""));
                let arguments = ["gauss ", "cargo run --release -- "]
                    .iter()
                    .find_map(|program| line.strip_prefix(program));
                let output =
                    desk.run(arguments.unwrap_or_else(|| panic!("{line} is not a gauss command")));
                let printed = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
                assert_eq!(output.status.success(), !shown.contains("error:"), "{line}\n{printed}");
                let mut lines = printed.lines();
                for expected in shown.lines() {
                    let pattern = regex::Regex::new(&format!(
                        "^{}$",
                        regex::escape(expected).replace(r"\.\.\.", ".*")
                    ))
                    .unwrap();
                    let is_found = expected == "..." || lines.any(|found| pattern.is_match(found));
                    assert!(
                        is_found,
                        "{}: {line} did not print\n{expected}\nbut\n{printed}",
                        page.display()
                    );
                }
                commands += 1;
            }
        }
    }
    assert!(commands > 0);
}

fn copy(from: &Path, to: &Path) {
    if from.is_dir() {
        std::fs::create_dir(to).unwrap();
        std::fs::read_dir(from)
            .unwrap()
            .flatten()
            .for_each(|entry| copy(&entry.path(), &to.join(entry.file_name())));
    } else {
        std::fs::copy(from, to).unwrap();
    }
}
