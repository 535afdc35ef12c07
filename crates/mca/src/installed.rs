//! Components that are installed apart from Keel.
//!
//! Each is a library `FRAMEWORK_NAME.so` with a manifest `FRAMEWORK_NAME.conf` beside it. The manifest declares what a
//! built-in component declares in Rust, so that nothing has to be loaded in order to check or list a parameter.

use crate::sources::Assignment;
use crate::{Component, Declared, Param, Registry, file, manifest};
use keel_base::Result;
use std::path::{Path, PathBuf};

/// A registry that lists this parameter is extended by the components on that path.
pub static COMPONENT_PATH: Param<String> = Param::text(
    "mca_base_component_path",
    "",
    "Directories, separated by colons, to search for plug-ins before the installation's own lib/keel.",
)
.aliases(&["mca_component_path"]);

/// Where to look for plug-ins, best first.
pub(crate) fn directories(
    registry: &Registry,
    assignments: &[Assignment],
    prefix: Option<&Path>,
    notices: &mut Vec<String>,
) -> Vec<PathBuf> {
    let wanted = COMPONENT_PATH.spec().name;
    if !registry.general_specs().any(|spec| spec.name == wanted) {
        return Vec::new();
    }
    let mut directories = Vec::new();
    if let Some(set) = assignments.iter().find(|set| registry.find(&set.name).is_some_and(|spec| spec.name == wanted)) {
        for entry in set.text.split(':').map(str::trim).filter(|entry| !entry.is_empty()) {
            match Path::new(entry).is_dir() {
                true => directories.push(entry.into()),
                false => {
                    notices.push(format!("ignoring {entry:?} in {wanted} from {}: it is no directory", set.origin))
                }
            }
        }
    }
    directories.extend(prefix.map(|prefix| prefix.join("lib/keel")));
    directories
}

/// Adds the components in these directories. Of two with one name, the built-in or else the first counts.
pub(crate) fn extend(registry: &Registry, directories: &[PathBuf], notices: &mut Vec<String>) -> Result<Registry> {
    let mut components = registry.components.to_vec();
    for library in directories.iter().flat_map(|directory| libraries_in(directory)) {
        let stem = library.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default();
        let Some((of, name)) = stem.split_once('_') else { continue };
        let Some(framework) = registry.frameworks.iter().find(|framework| framework.name == of) else { continue };
        let is_taken = |other: &&Component| other.framework.name == of && other.spellings().any(|own| own == name);
        let path = library.with_extension("conf");
        if components.iter().any(is_taken) {
            continue;
        } else if !manifest::is_name(name) {
            notices.push(format!("ignoring {}: a component's name has only a to z, digits and _", library.display()));
        } else if !path.exists() {
            notices.push(format!("ignoring {}: it has no {stem}.conf beside it", library.display()));
        } else {
            let known = Registry { components: components.clone().leak(), ..*registry };
            components.push(Box::leak(Box::new(manifest::parse(&known, framework, name, &path, &file::read(&path)?)?)));
        }
    }
    let is_unchanged = components.len() == registry.components.len();
    Ok(if is_unchanged { *registry } else { Registry { components: components.leak(), ..*registry } })
}

/// In the order of their names, so that every host breaks a tie of priorities alike.
fn libraries_in(directory: &Path) -> Vec<PathBuf> {
    let files = directory.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut libraries: Vec<_> = files.filter(|path| path.extension().is_some_and(|ending| ending == "so")).collect();
    libraries.sort();
    libraries
}
