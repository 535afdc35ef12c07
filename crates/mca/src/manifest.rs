//! A plug-in's manifest: its `summary` and `priority`, then a block of lines that begins `parameter = NAME` for each of
//! its parameters. What is read stays for the life of the process, as a static declaration would.

use crate::sources::Assignment;
use crate::{Component, Declared, Framework, Kind, Registry, Spec, Value};
use keel_base::{Result, ensure, error};
use std::path::Path;

const MAX_PARAMETERS: usize = 1000;

pub(crate) fn is_name(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}

pub(crate) fn parse(
    known: &Registry,
    framework: &'static Framework,
    name: &str,
    path: &Path,
    lines: &[Assignment],
) -> Result<Component> {
    let begins_parameter = |line: &Assignment| line.name.eq_ignore_ascii_case("parameter");
    let (head, rest) = lines.split_at(lines.iter().position(begins_parameter).unwrap_or(lines.len()));
    let head = Block::new(path.display().to_string(), head, &["summary", "priority"])?;
    let Value::Integer(priority) = read(head.require("priority")?, &Kind::Integer(0..=1000))? else { unreachable!() };
    let component = Component::new(framework, keep(name), priority as u32, keep(&head.require("summary")?.text));

    let prefix = format!("{}_{name}_", framework.name);
    let mut params: Vec<&'static dyn Declared> = Vec::new();
    for lines in rest.chunk_by(|_, next| !begins_parameter(next)) {
        let (origin, name) = (&lines[0].origin, lines[0].text.to_ascii_lowercase());
        ensure!(params.len() < MAX_PARAMETERS, Arg, "{origin}: a component has at most {MAX_PARAMETERS} parameters");
        let is_proper = name.strip_prefix(&prefix).is_some_and(is_name);
        ensure!(is_proper, Arg, "{origin}: a parameter's name is {prefix} and then letters, digits or _");
        let is_new = known.find(&name).is_none() && params.iter().all(|other| other.spec().name != name);
        ensure!(is_new, Arg, "{origin}: there is a parameter {name} already");
        let keys = ["type", "default", "help", "minimum", "maximum", "choices"];
        let block = Block::new(format!("{origin}: {name}"), &lines[1..], &keys)?;
        let kind = kind(&block)?;
        let default = read(block.require("default")?, &kind)?;
        params.push(Box::leak(Box::new(Spec::new(keep(&name), kind, default, keep(&block.require("help")?.text)))));
    }
    Ok(component.params(params.leak()))
}

fn kind(block: &Block) -> Result<Kind> {
    let bounds = |widest: Kind| -> Result<_> {
        let bound = |key| block.find(key).map(|line| read(line, &widest)).transpose();
        Ok((bound("minimum")?, bound("maximum")?))
    };
    let line = block.require("type")?;
    let kind = match line.text.to_ascii_lowercase().as_str() {
        "flag" => Kind::Flag,
        "seconds" => Kind::Seconds,
        "text" => Kind::Text,
        "integer" => {
            let (least, most) = bounds(Kind::Integer(i64::MIN..=i64::MAX))?;
            let number = |bound, absent| if let Some(Value::Integer(number)) = bound { number } else { absent };
            Kind::Integer(number(least, i64::MIN)..=number(most, i64::MAX))
        }
        "size" => {
            const LARGEST: usize = 1 << 50;
            let (least, most) = bounds(Kind::Size(0..=LARGEST))?;
            let bytes = |bound, absent| if let Some(Value::Size(bytes)) = bound { bytes } else { absent };
            Kind::Size(bytes(least, 0)..=bytes(most, LARGEST))
        }
        "choice" => {
            let words = block.require("choices")?.text.split([',', ' ', '\t']).filter(|word| !word.is_empty());
            Kind::Choice(words.map(|word| &*vec![keep(word)].leak()).collect::<Vec<_>>().leak())
        }
        _ => return Err(error!(Arg, "{}: a type is flag, integer, size, seconds, text or choice", line.origin)),
    };
    let has_range = matches!(kind, Kind::Integer(_) | Kind::Size(_));
    for (key, applies) in [("minimum", has_range), ("maximum", has_range), ("choices", matches!(kind, Kind::Choice(_)))]
    {
        if let Some(line) = block.find(key) {
            ensure!(applies, Arg, "{}: a parameter of type {} has no {key}", line.origin, kind.name());
        }
    }
    Ok(kind)
}

/// Lines that describe one thing, each with another key.
struct Block<'a> {
    subject: String,
    lines: &'a [Assignment],
}

impl<'a> Block<'a> {
    fn new(subject: String, lines: &'a [Assignment], keys: &[&str]) -> Result<Self> {
        for (at, Assignment { name, origin, .. }) in lines.iter().enumerate() {
            let is_known = keys.iter().any(|key| key.eq_ignore_ascii_case(name));
            ensure!(is_known, Arg, "{origin}: expected {} or parameter here, not {name:?}", keys.join(", "));
            let is_first = !lines[..at].iter().any(|earlier| earlier.name.eq_ignore_ascii_case(name));
            ensure!(is_first, Arg, "{origin}: {name} is given twice");
        }
        Ok(Self { subject, lines })
    }

    fn find(&self, key: &str) -> Option<&'a Assignment> {
        self.lines.iter().find(|line| line.name.eq_ignore_ascii_case(key))
    }

    fn require(&self, key: &str) -> Result<&'a Assignment> {
        self.find(key).ok_or_else(|| error!(Arg, "{} lacks a line \"{key} = ...\"", self.subject))
    }
}

fn read(Assignment { name, text, origin }: &Assignment, kind: &Kind) -> Result<Value> {
    kind.parse(text).map_err(|cause| error!(Arg, "{origin}: bad {name} {text:?}: {cause}"))
}

fn keep(text: &str) -> &'static str {
    text.to_owned().leak()
}
