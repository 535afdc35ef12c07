//! The report for a terminal.

use super::{Report, other_names};
use keel_mca::{Spec, Value};

const WIDTH: usize = 100;

pub fn render(report: &Report, describe: bool) -> String {
    let mut lines = vec![format!("Keel {} in {}", env!("CARGO_PKG_VERSION"), report.prefix.display()), String::new()];

    lines.push("Parameter files, strongest first".into());
    for path in report.sources.files() {
        lines.push(format!("  {}{}", path.display(), if path.exists() { "" } else { " (absent)" }));
    }

    let components = report.components().map(|component| {
        [
            format!("{} {}", component.framework.name, component.name),
            component.aliases.join(", "),
            component.priority.to_string(),
            if report.is_selected(component) { "yes" } else { "no" }.into(),
            component.summary.into(),
        ]
    });
    lines.push(String::new());
    lines.extend(aligned(["Component", "Aliases", "Priority", "Selected", "Summary"], components));

    let parameters = report.registry.specs().map(|spec| {
        let (value, origin) = report.settings.lookup(spec);
        [spec.name.into(), shown(value), origin.to_string()]
    });
    let mut rows = aligned(["Parameter", "Value", "Origin"], parameters).into_iter();
    lines.push(String::new());
    lines.extend(rows.next());
    for (row, spec) in rows.zip(report.registry.specs()) {
        lines.push(row);
        if describe {
            lines.extend(description(spec));
        }
    }
    if !describe {
        lines.push("\n\"keel info --all\" describes each parameter.".into());
    }
    lines.join("\n").trim_end().to_owned() + "\n"
}

fn description(spec: &Spec) -> Vec<String> {
    let mut facts = format!("Takes {}. Default: {}.", spec.kind, shown(&spec.default));
    if let names @ [_, ..] = &other_names(spec)[..] {
        facts += &format!(" Also set by {}.", names.join(", "));
    }
    [indented(spec.help), indented(&facts), vec![String::new()]].concat()
}

fn shown(value: &Value) -> String {
    Some(value.to_string()).filter(|text| !text.is_empty()).unwrap_or("\"\"".into())
}

fn aligned<const N: usize>(titles: [&str; N], rows: impl Iterator<Item = [String; N]>) -> Vec<String> {
    let rows: Vec<_> = [titles.map(String::from)].into_iter().chain(rows).collect();
    let widths: [_; N] = std::array::from_fn(|column| rows.iter().map(|row| row[column].len()).fold(0, usize::max));
    let line = |row: &[String; N]| -> String {
        row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect()
    };
    rows.iter().map(|row| line(row).trim_end().to_owned()).collect()
}

fn indented(paragraph: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in paragraph.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < WIDTH => line.extend([" ", word]),
            _ => lines.push(format!("    {word}")),
        }
    }
    lines
}
