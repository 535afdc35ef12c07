//! The command line. Options take one dash or two, as other MPIs' users are used to, which rules out the usual parsers.

use super::hosts::{self, MOST_RANKS, Mapping, Offer, Soft};
use super::messages::Binding;
use crate::usage::{Argument, Usage};
use anyhow::{Context, Result, anyhow, bail, ensure};
use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

pub enum Parsed {
    Text(String),
    Job(Options),
}

#[derive(Clone)]
pub struct Options {
    pub programs: Vec<ProgramOptions>,
    /// Those given before the first program, which hold for all.
    pub environment: Vec<(OsString, OsString)>,
    pub directory: Option<OsString>,
    pub parameters: Vec<(String, String)>,
    pub mapping: Mapping,
    pub binding: Binding,
    pub tag_output: bool,
    pub timeout: Option<Duration>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            programs: Vec::new(),
            environment: Vec::new(),
            directory: None,
            parameters: Vec::new(),
            mapping: Mapping::BySlot,
            binding: Binding::Automatic,
            tag_output: false,
            timeout: None,
        }
    }
}

#[derive(Clone, Default)]
pub struct ProgramOptions {
    pub ranks: Option<u32>,
    pub hosts: Vec<Offer>,
    pub environment: Vec<(OsString, OsString)>,
    pub directory: Option<OsString>,
    pub command: Vec<OsString>,
    /// Only a spawned program has the rest: the counts that will do instead of `ranks`,
    pub soft: Option<Soft>,
    /// where its command is looked for first,
    pub search: Vec<OsString>,
    /// and more keys for its `MPI_INFO_ENV`.
    pub hints: Vec<(String, OsString)>,
}

type Apply = fn(&mut Options, &mut ProgramOptions, &[OsString]) -> Result<()>;

struct Flag {
    names: &'static [&'static str],
    values: &'static [&'static str],
    help: &'static str,
    apply: Apply,
}

const FLAGS: &[Flag] = &[
    Flag {
        names: &["n", "np"],
        values: &["N"],
        help: "Start N ranks of the program. Without it, one for each slot or CPU.",
        apply: |_, program, values| {
            program.ranks = Some(hosts::count(text(&values[0])?)?);
            Ok(())
        },
    },
    Flag {
        names: &["H", "host", "hosts"],
        values: &["HOST[:SLOTS],..."],
        help: "Run on these hosts.",
        apply: |_, program, values| {
            program.hosts.extend(hosts::from_option(text(&values[0])?)?);
            Ok(())
        },
    },
    Flag {
        names: &["f", "hostfile", "machinefile"],
        values: &["FILE"],
        help: "Run on the hosts in FILE.",
        apply: |_, program, values| {
            program.hosts.extend(hosts::from_file(values[0].as_ref())?);
            Ok(())
        },
    },
    Flag {
        names: &["map-by"],
        values: &["POLICY"],
        help: "Deal ranks to hosts by slot, core or node, or by ppr:N:node.",
        apply: |options, _, values| {
            options.mapping = Mapping::parse(text(&values[0])?)?;
            Ok(())
        },
    },
    Flag {
        names: &["N", "ppn", "npernode"],
        values: &["N"],
        help: "Deal N ranks to each host.",
        apply: |options, _, values| {
            options.mapping = Mapping::PerNode(hosts::count(text(&values[0])?)?);
            Ok(())
        },
    },
    Flag {
        names: &["x"],
        values: &["NAME[=VALUE]"],
        help: "Set a variable for the ranks, or pass on its value here.",
        apply: |_, program, values| {
            program.environment.push(variable(&values[0])?);
            Ok(())
        },
    },
    Flag {
        names: &["wdir", "wd"],
        values: &["DIR"],
        help: "Start the ranks in DIR.",
        apply: |_, program, values| {
            program.directory = Some(values[0].clone());
            Ok(())
        },
    },
    Flag {
        names: &["mca"],
        values: &["NAME", "VALUE"],
        help: "Set a parameter; `keel info --all` lists them.",
        apply: |options, _, values| {
            options.parameters.push((text(&values[0])?.into(), text(&values[1])?.into()));
            Ok(())
        },
    },
    Flag {
        names: &["bind-to"],
        values: &["UNIT"],
        help: "Bind each rank to a hwthread, core, numa node or socket, or to none.",
        apply: |options, _, values| {
            options.binding = binding(text(&values[0])?)?;
            Ok(())
        },
    },
    Flag {
        names: &["tag-output"],
        values: &[],
        help: "Start each line of output with its rank and stream.",
        apply: |options, _, _| {
            options.tag_output = true;
            Ok(())
        },
    },
    Flag {
        names: &["report-transports"],
        values: &[],
        help: "Show the transport for each pair of hosts, and why not the others.",
        apply: |options, _, _| {
            options.parameters.push(("btl_base_report".into(), "true".into()));
            Ok(())
        },
    },
    Flag {
        names: &["with-ft"],
        values: &["MODE"],
        help: "With ulfm the job outlives its dead ranks; with no it does not.",
        apply: |options, _, values| {
            let is_on = match text(&values[0])?.to_lowercase().as_str() {
                "ulfm" | "mpi" | "yes" => true,
                "no" | "none" => false,
                _ => anyhow::bail!("give ulfm or no"),
            };
            options.parameters.push(("mpi_ft_enable".into(), is_on.to_string()));
            Ok(())
        },
    },
    Flag {
        names: &["timeout"],
        values: &["SECONDS"],
        help: "After this long, explain what the ranks wait for and end the job; 0 for never.",
        apply: |options, _, values| {
            let seconds = text(&values[0])?.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
            options.timeout = Some(seconds.context("give a number of seconds")?).filter(|limit| !limit.is_zero());
            Ok(())
        },
    },
    Flag {
        names: &["oversubscribe", "allow-run-as-root"],
        values: &[],
        help: "Accepted, and never needed.",
        apply: |_, _, _| Ok(()),
    },
];

pub fn parse(args: Vec<OsString>) -> Result<Parsed> {
    let mut options = Options::default();
    for words in args.split(|word| word == ":") {
        let (mut program, mut words) = (ProgramOptions::default(), words.iter().cloned().peekable());
        let mut host_flags = HashSet::<&str>::new();
        while let Some(word) = words.next_if(|word| word.as_bytes().starts_with(b"-")).filter(|word| word != "--") {
            let (spelling, attached) = split_at_equals(&word);
            let spelling = spelling.to_string_lossy();
            let flag = match spelling.trim_start_matches('-') {
                "h" | "help" => return Ok(Parsed::Text(help())),
                "V" | "version" => return Ok(Parsed::Text(format!("mpiexec (Keel) {}\n", env!("CARGO_PKG_VERSION")))),
                name => FLAGS.iter().find(|flag| flag.names.contains(&name)).ok_or_else(|| unknown(&spelling, name))?,
            };
            ensure!(attached.is_none() || !flag.values.is_empty(), "{spelling} takes no value");
            host_flags.extend(flag.names.iter().filter(|name| name.starts_with("host")).take(1));
            let values: Vec<_> =
                attached.map(OsStr::to_owned).into_iter().chain(&mut words).take(flag.values.len()).collect();
            ensure!(values.len() == flag.values.len(), "{spelling} must be followed by {}", flag.values.join(" "));
            (flag.apply)(&mut options, &mut program, &values)
                .with_context(|| format!("{spelling} {}", values.join(" ".as_ref()).display()))?;
        }
        ensure!(host_flags.len() < 2, "--host and --hostfile cannot be combined; name the hosts in one of them");
        program.command = words.collect();
        ensure!(!program.command.is_empty(), "no program to run; try `mpiexec -n 4 ./program`, or `mpiexec --help`");
        if options.programs.is_empty() {
            (options.environment, options.directory) =
                (std::mem::take(&mut program.environment), program.directory.take());
        }
        options.programs.push(program);
    }
    let counts: Option<Vec<_>> = options.programs.iter().map(|program| program.ranks.map(u64::from)).collect();
    ensure!(counts.is_some() || options.programs.len() == 1, "with several programs, give each its own -n");
    ensure!(counts.iter().flatten().sum::<u64>() <= MOST_RANKS.into(), "a job can have {MOST_RANKS} ranks at most");
    Ok(Parsed::Job(options))
}

pub fn text(value: &OsStr) -> Result<&str> {
    value.to_str().context("this is not UTF-8")
}

fn split_at_equals(word: &OsStr) -> (&OsStr, Option<&OsStr>) {
    let mut parts = word.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
    (parts.next().unwrap_or_default(), parts.next())
}

pub fn variable(word: &OsStr) -> Result<(OsString, OsString)> {
    let (name, value) = split_at_equals(word);
    ensure!(!name.is_empty(), "the variable has no name");
    let value = value.map(OsStr::to_owned).or_else(|| std::env::var_os(name));
    Ok((name.to_owned(), value.context("this variable is not set; set it, or write NAME=VALUE")?))
}

/// Open MPI's qualifiers after a colon, such as `overload-allowed`, ask for what happens anyway.
fn binding(text: &str) -> Result<Binding> {
    let mut words = text.split(':');
    let binding = match words.next().unwrap_or(text).to_lowercase().as_str() {
        "none" => Binding::Nothing,
        "hwthread" => Binding::HardwareThread,
        "core" => Binding::Core,
        "numa" => Binding::NumaNode,
        "socket" | "package" => Binding::Socket,
        _ => bail!("give none, hwthread, core, numa or socket"),
    };
    match (binding, words.find_map(|qualifier| qualifier.parse::<u32>().ok().filter(|&count| count > 1))) {
        (binding, None) => Ok(binding),
        (Binding::Core, Some(count)) => bail!("for {count} cores a rank, write -x OMP_NUM_THREADS={count} instead"),
        _ => bail!("a rank is bound to one such unit; leave out the number, or give a larger unit"),
    }
}

fn dashed(name: &str) -> String {
    format!("{}{name}", if name.len() <= 2 { "-" } else { "--" })
}

fn unknown(spelling: &str, name: &str) -> anyhow::Error {
    if let Some(advice) = super::foreign::advice_on(name) {
        return anyhow!("there is no option {spelling} in Keel; {advice}");
    }
    let names = FLAGS.iter().flat_map(|flag| flag.names).chain(&["help", "version"]);
    let nearest = names.map(|known| (strsim::jaro_winkler(known, name), known)).max_by(|a, b| a.0.total_cmp(&b.0));
    match nearest.filter(|&(likeness, _)| likeness > 0.8) {
        Some((_, known)) => anyhow!("there is no option {spelling}; did you mean {}?", dashed(known)),
        None => anyhow!("there is no option {spelling}; `mpiexec --help` lists them"),
    }
}

/// What mpiexec accepts.
pub fn usage() -> Usage {
    let argument = |names: &[&str], values: &[&str], help: &str| Argument {
        spellings: names.iter().copied().map(dashed).collect(),
        values: values.iter().copied().map(String::from).collect(),
        help: help.into(),
        ..Argument::default()
    };
    let flags = FLAGS.iter().map(|flag| argument(flag.names, flag.values, flag.help));
    let queries =
        [argument(&["h", "help"], &[], "Print the options."), argument(&["V", "version"], &[], "Print the version.")];
    Usage {
        names: vec!["mpiexec".into(), "mpirun".into()],
        summary: "Run an MPI job, on this host or several".into(),
        synopsis: "mpiexec [OPTIONS] PROGRAM [ARGUMENTS] [: [OPTIONS] PROGRAM [ARGUMENTS]]...".into(),
        description: DESCRIPTION.into(),
        arguments: flags.chain(queries).collect(),
        notes: NOTES.into(),
        ..Usage::default()
    }
}

const DESCRIPTION: &str = "\
Starts the ranks of a program, and gives rank 0 its standard input. Programs that are joined by `:` share one \
MPI_COMM_WORLD. Every option takes one dash or two, and its value may follow an `=`.

The first failure ends the job and sets the exit status: the rank's own, 128 + N for signal N, or the code of MPI_Abort.";

const NOTES: &str = "\
Each rank has the variables `KEEL_RANK`, `KEEL_SIZE`, `KEEL_LOCAL_RANK` and `KEEL_LOCAL_SIZE`.
The variable `KEEL_MCA_NAME` sets the parameter NAME, and `OMP_NUM_THREADS` how many cores a rank is bound to.
`keel doctor` checks the hosts, and `keel status` shows what a running job waits for.";

fn help() -> String {
    let usage = usage();
    let mut text = format!("Usage: {}\n\n", usage.synopsis);
    for Argument { spellings, values, help, .. } in usage.arguments {
        let _ = writeln!(text, "  {:<40}{help}", format!("{} {}", spellings.join(", "), values.join(" ")));
    }
    text
}
