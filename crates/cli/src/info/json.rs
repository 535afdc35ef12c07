//! The report for programs. Fields may be added, and none is renamed or removed.

use super::Report;
use keel_mca::{Origin, Spec, Value};
use serde_json::{Value as Json, json};

pub fn render(report: &Report) -> Json {
    let frameworks = report.registry.frameworks.iter().map(|f| json!({ "name": f.name, "summary": f.summary }));
    let components = report.components().map(|component| {
        json!({
            "framework": component.framework.name,
            "name": component.name,
            "aliases": component.aliases,
            "priority": component.priority,
            "selected": report.is_selected(component),
            "summary": component.summary,
        })
    });
    json!({
        "version": env!("CARGO_PKG_VERSION"),
        "prefix": report.prefix.to_string_lossy(),
        "files": report.sources.files().map(|path| path.display().to_string()).collect::<Json>(),
        "frameworks": frameworks.collect::<Json>(),
        "components": components.collect::<Json>(),
        "parameters": report.registry.specs().map(|spec| parameter(report, spec)).collect::<Json>(),
    })
}

fn parameter(report: &Report, spec: &Spec) -> Json {
    let (value, origin) = report.settings.lookup(spec);
    let source = match origin {
        Origin::Program => "program",
        Origin::CommandLine => "command line",
        Origin::Environment(_) => "environment",
        Origin::File { .. } => "file",
        Origin::Default => "default",
    };
    json!({
        "name": spec.name,
        "type": spec.kind.name(),
        "value": typed(value),
        "default": typed(&spec.default),
        "source": source,
        "origin": origin.to_string(),
        "accepts": spec.kind.to_string(),
        "aliases": spec.aliases,
        "variable": spec.variable,
        "help": spec.help,
    })
}

fn typed(value: &Value) -> Json {
    match value {
        Value::Flag(on) => json!(on),
        Value::Integer(number) => json!(number),
        Value::Size(bytes) => json!(bytes),
        Value::Seconds(time) => json!(time.as_secs_f64()),
        Value::Text(_) | Value::Choice(_) | Value::Selection { .. } => json!(value.to_string()),
    }
}
