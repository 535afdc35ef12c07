//! The written forms of values.

use super::*;
use proptest::prelude::*;

#[test]
fn values_are_read_as_people_write_them() {
    for (text, bytes) in [("0", 0), (" 512 ", 512), ("4K", 4096), ("4 KiB", 4096), ("1.5m", 3 << 19), ("2GB", 2 << 30)]
    {
        assert_eq!(with_option("btl_shm_eager_limit", text).unwrap().get(&LIMIT), bytes, "{text}");
    }
    for (text, micros) in [("2", 2_000_000), (".5", 500_000), ("0.000001", 1), ("20 us", 20), ("1.5MS", 1500)] {
        assert_eq!(with_option("wait_spin", text).unwrap().get(&SPIN), Duration::from_micros(micros), "{text}");
    }
    for (text, on) in [("1", true), ("Yes", true), ("TRUE", true), ("0", false), ("off", false)] {
        assert_eq!(with_option("btl_shm_single_copy", text).unwrap().get(&COPY), on, "{text}");
    }
    for text in ["3", "Multiple", "mpi_thread_multiple"] {
        assert_eq!(with_option("mpi_thread_level", text).unwrap().get(&LEVEL), Choice { index: 2, name: "multiple" });
    }
}

#[test]
fn a_bad_value_is_refused_with_what_was_expected() {
    for text in ["", "k", "-1", "4x", "4kk", "4ib", "2t", "4,096", "4.096", "1.+5k", ".+5k", "1e3", &"9".repeat(50)] {
        assert_refused(with_option("btl_shm_eager_limit", text), &["--mca", "a size from 0 to 1t"]);
    }
    for text in ["-1", "nan", "inf", "1h", "0,5", ".", "99999999999999"] {
        assert_refused(with_option("wait_spin", text), &["wait_spin", "expected seconds"]);
    }
    assert_refused(with_option("pml_depth", "1001"), &["\"1001\"", "from -10 to 1000"]);
    assert_refused(with_option("btl_shm_single_copy", "2"), &["true or false"]);
    assert_refused(with_option("mpi_thread_level", "mutliple"), &["single (0)", "did you mean \"multiple\"?"]);
}

#[test]
fn input_past_the_limits_is_refused() {
    assert_eq!(with_option("log_name", &"x".repeat(8192)).unwrap().get(&LOG).len(), 8192);
    assert_refused(with_option("log_name", &"x".repeat(8193)), &["at most 8192 bytes"]);
    assert_refused(with_option("log_name", "a\nbtl=self"), &["one line"]);
    assert_refused(with_option(&"x".repeat(100_000), "1"), &["at most 256 bytes"]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_value_reaches_the_ranks_unchanged(
        bytes in (0..1024usize, 0..30usize).prop_map(|(amount, shift)| amount << shift),
        nanos in (0..1_000_000u64, 0..10u32).prop_map(|(amount, zeros)| amount * 10u64.pow(zeros)),
        depth in -10..=1000i64,
        log in "[!-~]([ -~é]{0,20}[!-~])?",
    ) {
        let seconds = format!("{}.{:09}", nanos / 1_000_000_000, nanos % 1_000_000_000);
        let options = [
            ("btl_shm_eager_limit", bytes.to_string()),
            ("wait_spin", seconds),
            ("pml_depth", depth.to_string()),
            ("log_name", log.clone()),
        ];
        let handoff = load(&Sources::default().with_options(options)).unwrap().handoff();
        let rank = load(&Sources::new(None, handoff.map(|(name, value)| (name.into(), value.into())))).unwrap();
        prop_assert_eq!(
            (rank.get(&LIMIT), rank.get(&SPIN), rank.get(&DEPTH), rank.get(&LOG)),
            (bytes, Duration::from_nanos(nanos), depth, log)
        );
    }

    #[test]
    fn any_text_is_an_error_or_a_value_that_reads_back(text in "[0-9.]{0,4}[-+^, kmgbsé]{0,3}(sm|self|ob1|on)?") {
        for spec in REGISTRY.specs() {
            match with_option(spec.name, &text) {
                Ok(first) => {
                    let again = with_option(spec.name, &first.lookup(spec).0.to_string()).unwrap();
                    prop_assert_eq!(again.lookup(spec), first.lookup(spec));
                }
                Err(message) => prop_assert!(message.contains(spec.name) && message.contains("--mca")),
            }
        }
    }
}
