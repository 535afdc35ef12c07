//! Properties of the command line's parser, and of the link between the front end and a daemon.

use super::link::Link;
use super::messages::{Report, Stream};
use super::options::{Parsed, parse};
use keel_bootstrap::wire::Wire;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use std::ffi::OsString;
use std::io::{self, Cursor};
use std::os::unix::ffi::OsStringExt;
use std::sync::mpsc;

/// Words that mean something to the parser, among any others.
fn words() -> impl Strategy<Value = OsString> {
    let known =
        ["-n", "--np=2", "3", "0", "-x", "A=b", "=", "--mca", "--timeout", "1e400", "--bind-to", "-", "--", "", ":"];
    prop_oneof![4 => select(known.to_vec()).prop_map(OsString::from), 1 => vec(any::<u8>(), 0..6).prop_map(OsString::from_vec)]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_words_are_refused_or_make_a_job_that_can_start(line in vec(words(), 0..8)) {
        if let Ok(Parsed::Job(options)) = parse(line.clone()) {
            prop_assert_eq!(options.programs.len(), line.split(|word| word == ":").count());
            for (program, words) in options.programs.iter().zip(line.split(|word| word == ":")) {
                prop_assert!(program.ranks != Some(0) && !program.command.is_empty() && words.ends_with(&program.command));
            }
        }
    }

    #[test]
    fn every_spelling_gives_the_count_and_leaves_the_arguments_alone(
        programs in vec((select(vec!["-n ", "--n ", "-np ", "--np=", "-n="]), 1..1000_u32, vec(words(), 0..5)), 1..4),
    ) {
        let (mut parts, mut expected) = (Vec::new(), Vec::new());
        for (flag, ranks, arguments) in programs {
            let command: Vec<_> = ["app".into()].into_iter().chain(arguments).filter(|word| word != ":").collect();
            parts.push(format!("{flag}{ranks}").split(' ').map(OsString::from).chain(command.clone()).collect::<Vec<_>>());
            expected.push((Some(ranks), command));
        }
        let Ok(Parsed::Job(options)) = parse(parts.join(&OsString::from(":"))) else { panic!("refused {parts:?}") };
        prop_assert_eq!(options.programs.into_iter().map(|it| (it.ranks, it.command)).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_link_that_is_cut_anywhere_delivers_the_whole_messages_and_then_its_end(pieces: Vec<(u32, Vec<u8>)>, cut: Index) {
        let (mut stream, mut sent) = (Vec::new(), Vec::new());
        for (rank, bytes) in pieces {
            let report = Report::Output { rank, stream: Stream::Out, bytes: bytes.into() };
            report.encode().into_boxed_slice().put(&mut stream);
            sent.push((stream.len(), report));
        }
        stream.truncate(cut.index(stream.len() + 1));
        let whole = sent.into_iter().filter(|(end, _)| *end <= stream.len());
        let expected: Vec<_> = whole.map(|(_, report)| Some(report)).chain([None]).collect();
        let (deliver, delivered) = mpsc::channel();
        Link::open(Cursor::new(stream), io::sink(), move |report| deliver.send(report).unwrap()).unwrap();
        prop_assert_eq!(delivered.iter().collect::<Vec<_>>(), expected);
    }
}
