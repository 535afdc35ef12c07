//! Frameworks, components, and the list of them all. Names are matched without regard to letter case.

use crate::{Declared, Kind, Spec, Value};
use std::borrow::Cow;
use std::ptr;

/// A job that one of several components can do. Its name is also the parameter that selects among them.
pub struct Framework {
    /// Such as `btl`.
    pub name: &'static str,
    /// What its components are for.
    pub summary: &'static str,
    /// The parameters that its components share.
    pub params: &'static [&'static dyn Declared],
    pub(crate) selection: Spec,
}

impl Framework {
    /// A framework that selects all its components by default.
    pub const fn new(name: &'static str, summary: &'static str) -> Self {
        let all = Value::Selection { exclude: true, names: Cow::Borrowed(&[]) };
        let selection = Spec::new(name, Kind::Selection, all, "Which components may be used. Empty allows all.");
        Self { name, summary, params: &[], selection }
    }

    /// Gives it parameters.
    pub const fn params(mut self, params: &'static [&'static dyn Declared]) -> Self {
        self.params = params;
        self
    }

    /// The parameter that selects components, then the shared ones.
    pub fn specs(&self) -> impl Iterator<Item = &Spec> {
        [&self.selection].into_iter().chain(self.params.iter().map(|param| param.spec()))
    }
}

/// One way to do a framework's job.
pub struct Component {
    /// The framework that it belongs to.
    pub framework: &'static Framework,
    /// Such as `shm`.
    pub name: &'static str,
    /// Of two that can serve, the higher is used.
    pub priority: u32,
    /// What it does.
    pub summary: &'static str,
    /// Other names. They serve in the names of its parameters too.
    pub aliases: &'static [&'static str],
    /// Its parameters.
    pub params: &'static [&'static dyn Declared],
}

impl Component {
    /// A component with no aliases and no parameters.
    pub const fn new(framework: &'static Framework, name: &'static str, priority: u32, summary: &'static str) -> Self {
        Self { framework, name, priority, summary, aliases: &[], params: &[] }
    }

    /// Gives it other names.
    pub const fn aliases(mut self, aliases: &'static [&'static str]) -> Self {
        self.aliases = aliases;
        self
    }

    /// Gives it parameters.
    pub const fn params(mut self, params: &'static [&'static dyn Declared]) -> Self {
        self.params = params;
        self
    }

    /// The descriptions of its parameters.
    pub fn specs(&self) -> impl Iterator<Item = &'static Spec> {
        specs(self.params)
    }

    pub(crate) fn spellings(&self) -> impl Iterator<Item = &'static str> {
        [self.name].into_iter().chain(self.aliases.iter().copied())
    }

    /// What follows `FRAMEWORK_SPELLING_` in the name of a parameter.
    fn tail<'a>(&self, spelling: &str, name: &'a str) -> Option<&'a str> {
        [self.framework.name, "_", spelling, "_"].iter().try_fold(name, |rest, part| rest.strip_prefix(part))
    }
}

impl PartialEq for Component {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }
}

/// Everything that can be selected or set.
#[derive(Clone, Copy)]
pub struct Registry {
    /// The frameworks.
    pub frameworks: &'static [&'static Framework],
    /// The components of those frameworks.
    pub components: &'static [&'static Component],
    /// The parameters that belong to no framework.
    pub params: &'static [&'static dyn Declared],
}

impl Registry {
    /// A framework's components, highest priority first.
    pub fn components_of(&self, framework: &str) -> Vec<&'static Component> {
        let mut found: Vec<_> = self.components.iter().copied().filter(|c| c.framework.name == framework).collect();
        found.sort_by_key(|component| std::cmp::Reverse(component.priority));
        found
    }

    /// The parameters that belong to no framework.
    pub fn general_specs(&self) -> impl Iterator<Item = &'static Spec> {
        specs(self.params)
    }

    /// Every parameter.
    pub fn specs(&self) -> impl Iterator<Item = &'static Spec> {
        self.general_specs()
            .chain(self.frameworks.iter().flat_map(|framework| framework.specs()))
            .chain(self.components.iter().flat_map(|component| component.specs()))
    }

    /// The parameter that goes by this name.
    pub fn find(&self, name: &str) -> Option<&'static Spec> {
        let name = self.own_spelling(name);
        self.specs().find(|spec| spec.name == name || spec.aliases.iter().any(|alias| self.own_spelling(alias) == name))
    }

    /// The end of a message about an unknown parameter.
    pub(crate) fn suggest(&self, name: &str) -> Option<String> {
        suggestion(&self.own_spelling(name), self.specs().map(|spec| spec.name))
    }

    /// Turns `BTL_SM_EAGER_LIMIT` into `btl_shm_eager_limit`.
    fn own_spelling(&self, name: &str) -> String {
        let name = name.to_ascii_lowercase().replace('-', "_");
        let respelt = self.components.iter().find_map(|component| {
            let tail = component.aliases.iter().find_map(|alias| component.tail(alias, &name))?;
            Some(format!("{}_{}_{tail}", component.framework.name, component.name))
        });
        respelt.unwrap_or(name)
    }
}

fn specs(params: &'static [&'static dyn Declared]) -> impl Iterator<Item = &'static Spec> {
    params.iter().map(|param| param.spec())
}

/// The end of a message that proposes the nearest candidate, if it has half its letters right.
pub(crate) fn suggestion<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let word = word.to_ascii_lowercase();
    let likeness = |candidate: &str| strsim::normalized_damerau_levenshtein(&word, &candidate.to_ascii_lowercase());
    let scored = candidates.into_iter().map(|candidate| (likeness(candidate), candidate));
    let (score, nearest) = scored.reduce(|best, next| if next.0 > best.0 { next } else { best })?;
    (score >= 0.5).then(|| format!("; did you mean \"{nearest}\"?"))
}
