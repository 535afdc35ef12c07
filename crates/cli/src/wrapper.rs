//! `mpicc` and `mpicxx`: the system's compiler with the flags that find Keel. The user's arguments pass unchanged.

use crate::installation;
use anyhow::{Context, Result, bail, ensure};
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

/// How to find one language's compiler.
pub struct Language {
    variable: &'static str,
    default: &'static str,
}

pub const C: Language = Language { variable: "KEEL_CC", default: "cc" };
pub const CXX: Language = Language { variable: "KEEL_CXX", default: "c++" };

const LIBRARY: &str = "mpi_abi";
const STOPS_BEFORE_LINKING: &[&str] = &["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"];
/// Options whose next argument is a value, whatever it looks like.
const TAKES_A_VALUE: &[&str] = &[
    "-o",
    "-x",
    "-D",
    "-U",
    "-I",
    "-L",
    "-MF",
    "-MT",
    "-MQ",
    "-include",
    "-isystem",
    "-mllvm",
    "-Xassembler",
    "-Xclang",
    "-Xlinker",
    "-Xpreprocessor",
];

/// Becomes the compiler, or prints what one of the `-show` options asks for.
pub fn run(language: &Language, mut args: Vec<OsString>) -> Result<ExitCode> {
    let prefix = installation::prefix()?;
    let (include, lib) = (prefix.join("include"), prefix.join("lib"));
    let compiler = language.compiler()?;
    let query = args.iter().enumerate().find_map(|(index, arg)| Some((index, query(arg)?.to_owned())));
    let query = query.map(|(index, query)| (args.remove(index), query));
    let command = |link: bool| -> Result<Vec<OsString>> {
        let link_flags = if link { link_flags(&lib)? } else { Vec::new() };
        Ok([&compiler[..], &[joined("-I", &include)], &args, &link_flags].concat())
    };

    let Some((option, query)) = query else {
        let words = command(links(&args))?;
        // Without the variable, a compiler that is itself a script around mpicc cannot recurse for ever.
        let cause = Command::new(&words[0]).args(&words[1..]).env_remove(language.variable).exec();
        bail!("cannot run the compiler {:?}: {cause}; install it, or name another in {}", words[0], language.variable);
    };
    let words = match &*query {
        "" => command(args.is_empty() || links(&args))?,
        "compile-info" => command(false)?,
        "link-info" => command(true)?,
        ":command" => compiler,
        ":compile" => vec![joined("-I", &include)],
        ":link" => link_flags(&lib)?,
        ":incdirs" => vec![include.into()],
        ":libdirs" => vec![lib.into()],
        ":libs" => vec![LIBRARY.into()],
        ":version" => vec!["Keel".into(), env!("CARGO_PKG_VERSION").into()],
        _ => bail!(
            "unknown option {option:?}; --showme: takes command, compile, link, incdirs, libdirs, libs or version"
        ),
    };
    let mut line = words.iter().map(|word| quoted(word.as_bytes())).collect::<Vec<_>>().join(&b' ');
    line.push(b'\n');
    std::io::stdout().write_all(&line)?;
    Ok(ExitCode::SUCCESS)
}

impl Language {
    /// The compiler's command: a path as it stands, or else words as a shell splits them (`ccache gcc -m64`).
    fn compiler(&self) -> Result<Vec<OsString>> {
        let setting = std::env::var_os(self.variable).unwrap_or_default();
        if Path::new(&setting).is_file() {
            return Ok(vec![setting]);
        }
        let words = shlex::bytes::split(setting.as_bytes());
        let words = words.with_context(|| format!("{} has an unclosed quote: {setting:?}", self.variable))?;
        Ok(if words.is_empty() {
            vec![self.default.into()]
        } else {
            words.into_iter().map(OsString::from_vec).collect()
        })
    }
}

/// What an option of Open MPI's or MPICH's wrappers asks to see; empty for the whole command.
fn query(arg: &OsStr) -> Option<&str> {
    let option = arg.to_str()?.strip_prefix('-')?;
    match option.strip_prefix('-').unwrap_or(option) {
        "show" => Some(""),
        "compile-info" | "compile_info" => Some("compile-info"),
        "link-info" | "link_info" => Some("link-info"),
        other => other.strip_prefix("showme"),
    }
}

/// Whether the compiler will link. With no input it must not be made to: `mpicc -v` only prints a version.
fn links(args: &[OsString]) -> bool {
    let mut has_input = false;
    let mut args = args.iter().map(|arg| arg.to_string_lossy());
    while let Some(arg) = args.next() {
        if STOPS_BEFORE_LINKING.contains(&&*arg) {
            return false;
        } else if TAKES_A_VALUE.contains(&&*arg) {
            args.next();
        } else if arg.starts_with('-') {
            has_input |= arg == "-" || arg.starts_with("-l") || arg.starts_with("-Wl,");
        } else {
            has_input |= ![".h", ".hh", ".hpp", ".hxx"].iter().any(|header| arg.ends_with(header));
        }
    }
    has_input
}

fn link_flags(lib: &Path) -> Result<Vec<OsString>> {
    let bytes = lib.as_os_str().as_bytes();
    ensure!(!bytes.contains(&b':'), "the loader cannot search {lib:?}; move Keel to a path that has no colon");
    // `-Wl,` is what build systems parse best, but it splits at commas.
    let run_path = if bytes.contains(&b',') {
        vec!["-Xlinker".into(), "-rpath".into(), "-Xlinker".into(), lib.into()]
    } else {
        vec![joined("-Wl,-rpath,", lib)]
    };
    Ok([vec![joined("-L", lib)], run_path, vec![joined("-l", LIBRARY)]].concat())
}

fn joined(option: &str, value: impl AsRef<OsStr>) -> OsString {
    [OsStr::new(option), value.as_ref()].into_iter().collect()
}

/// One word for a shell, as `-I"/a b"`: CMake reads only double quotes, and only after the option's name.
fn quoted(word: &[u8]) -> Vec<u8> {
    if !word.is_empty() && word.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+,-./:=@_%".contains(byte)) {
        return word.to_vec();
    }
    let option = ["-I", "-L", "-Wl,"].iter().find(|option| word.starts_with(option.as_bytes()));
    let (option, value) = word.split_at(option.map_or(0, |option| option.len()));
    let escaped = value.iter().flat_map(|byte| b"\"$\\`".contains(byte).then_some(&b'\\').into_iter().chain([byte]));
    option.iter().chain(b"\"").chain(escaped).chain(b"\"").copied().collect()
}
