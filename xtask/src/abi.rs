//! Reads the table of the MPI 5.0 standard ABI in `xtask/abi`: a file to a chapter, and a fact to a line.
//!
//! ```text
//! chapter TITLE
//! handle NAME                         an opaque pointer type
//! typedef DECLARATION                 any other type, in C
//! constant TYPE NAME = VALUE
//! function TYPE NAME(PARAMETERS)      `int|MPI_Count` among the parameters adds the large-count twin NAME_c
//! ```

use crate::workspace::root;
use anyhow::{Context, Result};
use std::fs;

/// One fact of the ABI.
pub enum Entry {
    Chapter(String),
    Handle(String),
    Typedef(String),
    Constant { c_type: String, name: String, value: i64 },
    Function { returns: String, name: String, parameters: String },
}

/// The whole table, in order.
pub fn read() -> Result<Vec<Entry>> {
    let files = fs::read_dir(root().join("xtask/abi"))?.map(|file| Ok(file?.path()));
    let mut files = files.collect::<Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "txt"));
    files.sort();
    let mut entries = Vec::new();
    for file in files {
        for (line, number) in fs::read_to_string(&file)?.lines().map(str::trim).zip(1..) {
            if !line.is_empty() && !line.starts_with('#') {
                entries.extend(parse(line).with_context(|| format!("{}:{number}: malformed line", file.display()))?);
            }
        }
    }
    Ok(entries)
}

fn parse(line: &str) -> Option<Vec<Entry>> {
    let (keyword, rest) = line.split_once(' ')?;
    let entry = match keyword {
        "chapter" => Entry::Chapter(rest.into()),
        "handle" => Entry::Handle(rest.into()),
        "typedef" => Entry::Typedef(rest.into()),
        "constant" => {
            let (declaration, value) = rest.split_once(" = ")?;
            let (c_type, name) = declaration.split_at(declaration.rfind([' ', '*'])? + 1);
            Entry::Constant { c_type: c_type.trim().into(), name: name.into(), value: value.parse().ok()? }
        }
        "function" => return functions(rest),
        _ => return None,
    };
    Some(vec![entry])
}

fn functions(prototype: &str) -> Option<Vec<Entry>> {
    let (head, parameters) = prototype.strip_suffix(')')?.split_once('(')?;
    let (returns, name) = head.split_once(' ')?;
    let function = |suffix: &str, side: usize| {
        let words: Vec<_> = parameters.split(' ').map(|word| word.split('|').nth(side).unwrap_or(word)).collect();

        Entry::Function { returns: returns.into(), name: format!("{name}{suffix}"), parameters: words.join(" ") }
    };
    Some([function("", 0)].into_iter().chain(parameters.contains('|').then(|| function("_c", 1))).collect())
}
