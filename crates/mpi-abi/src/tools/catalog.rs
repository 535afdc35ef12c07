//! The variables and categories. Entries are only added, as plug-ins and open transports become known.

use super::counters::{self, Variable};
use keel_mca::{Settings, Spec};
use keel_runtime::parameters;

pub(super) struct Catalog {
    pub controls: Vec<Control>,
    pub variables: Vec<Variable>,
    pub categories: Vec<Category>,
}

pub(super) struct Control {
    pub spec: &'static Spec,
    /// Whether the build fixes it, or it was first seen after `MPI_Init`.
    /// What a tool has been told of a variable must stay true.
    pub is_read_only: bool,
}

/// A framework, a component, or the parameters of neither. It holds indices into the catalog.
#[derive(Default)]
pub(super) struct Category {
    pub name: String,
    pub summary: &'static str,
    pub controls: Vec<i32>,
    pub variables: Vec<i32>,
    pub children: Vec<i32>,
}

impl Catalog {
    pub const EMPTY: Self = Self { controls: Vec::new(), variables: Vec::new(), categories: Vec::new() };

    pub fn update(&mut self, settings: &Settings) {
        let registry = settings.registry();
        self.add_category("mpi", "The library as a whole.", None, registry.general_specs());
        for framework in registry.frameworks {
            let parent = self.add_category(framework.name, framework.summary, None, framework.specs());
            for component in registry.components_of(framework.name) {
                let name = format!("{}_{}", framework.name, component.name);
                self.add_category(&name, component.summary, Some(parent), component.specs());
            }
        }
        for variable in counters::all(registry) {
            if self.variables.iter().all(|known| known.name != variable.name) {
                let category = self.categories.iter_mut().find(|category| category.name == variable.category);
                category.expect("a variable belongs to a component").variables.push(self.variables.len() as i32);
                self.variables.push(variable);
            }
        }
    }

    /// It grows with every addition.
    pub fn size(&self) -> usize {
        self.controls.len() + self.variables.len() + self.categories.len()
    }

    fn add_category(
        &mut self,
        name: &str,
        summary: &'static str,
        parent: Option<usize>,
        specs: impl Iterator<Item = &'static Spec>,
    ) -> usize {
        if let Some(known) = self.categories.iter().position(|category| category.name == name) {
            return known;
        }
        let (index, first, is_late) = (self.categories.len(), self.controls.len(), parameters::are_settled());
        self.controls.extend(specs.map(|spec| Control { spec, is_read_only: is_late || spec.fixed.is_some() }));
        let controls = (first as i32..self.controls.len() as i32).collect();
        self.categories.push(Category { name: name.to_owned(), summary, controls, ..Category::default() });
        if let Some(parent) = parent {
            self.categories[parent].children.push(index as i32);
        }
        index
    }
}
