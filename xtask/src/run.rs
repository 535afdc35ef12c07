//! `cargo xtask run`: from a source file to a running job.

use crate::install;
use crate::workspace::{execute, target};
use anyhow::{Context, Result, ensure};
use std::ffi::OsString;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

/// Takes mpiexec's command line, with source files in the place of programs, and becomes mpiexec.
pub fn run(args: &[OsString]) -> Result<()> {
    // In `A : B`, each part has one program. What follows it is its own.
    let mut sources = Vec::new();
    let mut start = 0;
    for part in args.split(|arg| arg == ":") {
        let found = part.iter().enumerate().find_map(|(index, arg)| Some((start + index, wrapper(Path::new(arg))?)));
        let (index, wrapper) = found.context("name a C or C++ file, as in `cargo xtask run -n 4 examples/ring.c`")?;
        ensure!(Path::new(&args[index]).is_file(), "there is no file {:?}", args[index]);
        sources.push((index, wrapper));
        start += part.len() + 1;
    }

    let bin = install::in_target()?.join("bin");
    let mut args = args.to_vec();
    for (index, wrapper) in sources {
        let source = std::path::absolute(&args[index])?;
        // Sources of one name in two folders must not share an executable.
        let folder = format!("programs/{:x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(&source));
        let folder = target()?.join(folder);
        std::fs::create_dir_all(&folder)?;
        let program = folder.join(source.file_stem().unwrap_or_default());
        let mut compile = Command::new(bin.join(wrapper));
        execute(compile.args(["-O2", "-Wall", "-pthread"]).arg(&args[index]).arg("-o").arg(&program).arg("-lm"))?;
        args[index] = program.into();
    }
    Err(Command::new(bin.join("mpiexec")).args(args).exec()).context("cannot run mpiexec")
}

fn wrapper(source: &Path) -> Option<&'static str> {
    match source.extension()?.to_str()? {
        "c" => Some("mpicc"),
        "cc" | "cpp" | "cxx" | "C" => Some("mpicxx"),
        _ => None,
    }
}
