//! Declarations of parameters. A default outside its own range stops the build.

use crate::{Kind, Value};
use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::time::Duration;

/// All that is known of a parameter, whatever its Rust type.
#[derive(Debug)]
pub struct Spec {
    /// Its name, in lower case. A component's parameters begin with `FRAMEWORK_COMPONENT_`.
    pub name: &'static str,
    /// What it does, in whole sentences.
    pub help: &'static str,
    /// The values that it takes.
    pub kind: Kind,
    /// Its value when nothing sets it.
    pub default: Value,
    /// Other names, beside those that follow from its component's aliases.
    pub aliases: &'static [&'static str],
    /// One more environment variable that sets it, weaker than the usual two.
    pub variable: Option<&'static str>,
    /// Why it is read-only, if it is.
    pub fixed: Option<&'static str>,
}

impl Spec {
    pub(crate) const fn new(name: &'static str, kind: Kind, default: Value, help: &'static str) -> Self {
        Self { name, help, kind, default, aliases: &[], variable: None, fixed: None }
    }
}

/// A parameter that [`Settings::get`](crate::Settings::get) reads as a `T`.
#[derive(Debug)]
pub struct Param<T> {
    spec: Spec,
    read: fn(&Value) -> Option<T>,
}

/// A [`Param`] of any type, so that one list can hold them all.
pub trait Declared: Sync {
    /// Its description.
    fn spec(&self) -> &Spec;
}

impl Declared for Spec {
    fn spec(&self) -> &Spec {
        self
    }
}

impl<T> Declared for Param<T> {
    fn spec(&self) -> &Spec {
        &self.spec
    }
}

/// Which of a parameter's choices was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    /// Its place in the declared list.
    pub index: usize,
    /// Its first spelling.
    pub name: &'static str,
}

macro_rules! reader {
    ($variant:ident) => {
        |value| if let Value::$variant(inner) = value { Some(*inner) } else { None }
    };
}

impl<T> Param<T> {
    /// Adds other names. Those that differ only by an alias of the component need no mention.
    pub const fn aliases(mut self, aliases: &'static [&'static str]) -> Self {
        self.spec.aliases = aliases;
        self
    }

    /// Lets one more environment variable set it.
    pub const fn variable(mut self, name: &'static str) -> Self {
        self.spec.variable = Some(name);
        self
    }

    /// Makes it read-only if there is a reason, which an attempt to change it is then told.
    pub const fn fixed(mut self, reason: Option<&'static str>) -> Self {
        self.spec.fixed = reason;
        self
    }

    pub(crate) fn read(&self, value: &Value) -> T {
        (self.read)(value).expect("no two parameters share a name")
    }
}

impl Param<bool> {
    /// A switch.
    pub const fn flag(name: &'static str, default: bool, help: &'static str) -> Self {
        Self { spec: Spec::new(name, Kind::Flag, Value::Flag(default), help), read: reader!(Flag) }
    }
}

impl Param<i64> {
    /// A whole number.
    pub const fn integer(name: &'static str, default: i64, range: RangeInclusive<i64>, help: &'static str) -> Self {
        assert!(*range.start() <= default && default <= *range.end(), "the default is out of range");
        Self { spec: Spec::new(name, Kind::Integer(range), Value::Integer(default), help), read: reader!(Integer) }
    }
}

impl Param<usize> {
    /// A number of bytes, which may end in `k`, `m`, `g` or `t`.
    pub const fn size(name: &'static str, default: usize, range: RangeInclusive<usize>, help: &'static str) -> Self {
        assert!(*range.start() <= default && default <= *range.end(), "the default is out of range");
        Self { spec: Spec::new(name, Kind::Size(range), Value::Size(default), help), read: reader!(Size) }
    }
}

impl Param<Duration> {
    /// A time in seconds, with a fraction or a unit (`ms`, `us`, `ns`) if need be.
    pub const fn seconds(name: &'static str, default: Duration, help: &'static str) -> Self {
        Self { spec: Spec::new(name, Kind::Seconds, Value::Seconds(default), help), read: reader!(Seconds) }
    }
}

impl Param<String> {
    /// One line of text.
    pub const fn text(name: &'static str, default: &'static str, help: &'static str) -> Self {
        Self {
            spec: Spec::new(name, Kind::Text, Value::Text(Cow::Borrowed(default)), help),
            read: |value| Some(value.to_string()),
        }
    }
}

impl Param<Choice> {
    /// One of some choices, each a list of its spellings: `&[&["off", "0"], &["on", "1"]]`. `default` is an index.
    pub const fn choice(
        name: &'static str,
        default: usize,
        choices: &'static [&'static [&'static str]],
        help: &'static str,
    ) -> Self {
        let default = Value::Choice(Choice { index: default, name: choices[default][0] });
        Self { spec: Spec::new(name, Kind::Choice(choices), default, help), read: reader!(Choice) }
    }
}
