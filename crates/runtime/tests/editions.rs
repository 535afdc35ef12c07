//! The parameters of fault tolerance, in a build with it and in one without. `cargo xtask test` runs both.

use keel_mca::Settings;
use keel_runtime::faults::params::{ENABLE, VERBOSE};
use keel_runtime::registry;

#[test]
fn they_exist_in_every_build_and_are_read_only_without_the_feature() {
    let defaults = Settings::from_pairs(registry(), &[("mpi_ft_enable", "0"), ("mpi_ft_verbose", "0")]).unwrap();
    assert_eq!((defaults.get(&ENABLE), defaults.get(&VERBOSE)), (false, 0));

    for name in ["mpi_ft_enable", "mpi_ft_verbose"] {
        let refusal = Settings::from_pairs(registry(), &[(name, "1")]).err().map(|error| error.to_string());
        assert_eq!(refusal.is_none(), cfg!(feature = "ft"), "{refusal:?}");
        assert!(
            refusal.is_none_or(|text| text.contains("read-only, because this Keel was built without fault tolerance"))
        );
    }
}
