//! The reference in `docs/parameters.md`. It depends on the registry alone, never on this host's settings.

use super::other_names;
use keel_mca::{Registry, Spec};

const OPENING: &str = "\
# Parameters

[Configuration](configuration.md) says how to set these, and `keel info` shows their current values.
`cargo xtask generate` writes this page from the registry.

## General
";

pub fn reference(registry: &Registry) -> String {
    let mut page = OPENING.to_owned() + &table(registry.general_specs());
    for framework in registry.frameworks {
        page += &format!("\n## Framework `{}`\n\n{}\n{}", framework.name, framework.summary, table(framework.specs()));
        for component in registry.components_of(framework.name) {
            page += &format!("\n### Component `{}`\n\n{}\n\n", component.name, component.summary);
            page += &format!("Priority {}.{}\n", component.priority, also("Also called", component.aliases));
            page += &table(component.specs());
        }
    }
    page
}

fn table<'a>(specs: impl Iterator<Item = &'a Spec>) -> String {
    let rows: String = specs.map(row).collect();
    if rows.is_empty() {
        rows
    } else {
        format!("\n| parameter | default | values | meaning |\n|---|---|---|---|\n{rows}")
    }
}

fn row(spec: &Spec) -> String {
    let default = spec.default.to_string();
    let default = if default.is_empty() { "empty".into() } else { format!("`{default}`") };
    let meaning = spec.help.replace('|', "\\|") + &also("Also set by", &other_names(spec));
    format!("| `{}` | {default} | {} | {meaning} |\n", spec.name, spec.kind)
}

fn also(opening: &str, names: &[&str]) -> String {
    if names.is_empty() { String::new() } else { format!(" {opening} `{}`.", names.join("`, `")) }
}
