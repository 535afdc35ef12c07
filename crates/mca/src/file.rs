//! Parameter files: `name = value` lines and `#` comments, however an editor has saved them.

use crate::sources::{Assignment, Origin};
use keel_base::{Result, ensure, error};
use std::fs::File;
use std::io::Read;
use std::path::Path;

const MAX_FILE_BYTES: u64 = 1 << 20;
const QUOTES: [(char, char); 4] = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];

/// The assignments in a file, in order. A file that does not exist has none.
pub(crate) fn read(path: &Path) -> Result<Vec<Assignment>> {
    // A directory that may not be searched, such as another user's home, counts as empty.
    if !path.exists() {
        return Ok(Vec::new());
    }
    let shown = path.display();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| error!(Arg, "cannot read the parameter file {shown}: {cause}"))?;
    ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, Arg, "{shown} is over 1 MiB, the limit for a parameter file");
    ensure!(!bytes.contains(&0), Arg, "{shown} is not UTF-8 text; save it as UTF-8");

    let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n").replace('\u{feff}', "");
    let lines = text.split(['\n', '\r']).map(str::trim).zip(1..);
    lines
        .filter(|(line, _)| !line.is_empty() && !line.starts_with('#'))
        .map(|(line, number)| {
            let origin = Origin::File { path: path.to_owned(), line: number };
            let (name, value) = split(line).map_err(|cause| error!(Arg, "{origin}: {cause}"))?;
            Ok(Assignment::new(name, value, origin))
        })
        .collect()
}

fn split(line: &str) -> Result<(&str, &str), &'static str> {
    let (name, rest) = line.split_once('=').ok_or("expected \"name = value\", or a comment that begins with #")?;
    let quoted = QUOTES.iter().find_map(|&(open, close)| Some((rest.trim_start().strip_prefix(open)?, close)));
    let Some((inside, close)) = quoted else {
        let comment = rest.match_indices('#').find(|&(at, _)| rest[..at].ends_with(char::is_whitespace));
        return Ok((name, comment.map_or(rest, |(at, _)| &rest[..at])));
    };
    let (value, after) = inside.split_once(close).ok_or("the value has no closing quote")?;
    match after.trim_start().chars().next() {
        None | Some('#') => Ok((name, value)),
        Some(_) => Err("text follows the closing quote; put the whole value in one pair of quotes"),
    }
}
