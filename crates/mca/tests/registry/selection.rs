//! Selecting components, in Keel's words and in Open MPI's.

use super::*;

fn transports(settings: &Settings) -> Vec<(&'static str, bool)> {
    settings.selected(&BTL).iter().map(|selected| (selected.component.name, selected.explicit)).collect()
}

const ALL: [(&str, bool); 2] = [("self", false), ("shm", false)];

#[test]
fn selections_come_out_by_priority() {
    assert_eq!(transports(&load(&Sources::default()).unwrap()), ALL);
    for (text, expected) in [
        ("", &ALL[..]),
        ("shm,self", &[("self", true), ("shm", true)]),
        ("Vader, sm,", &[("shm", true)]),
        ("^sm", &[("self", false)]),
        ("^ self,^self", &[("shm", false)]),
    ] {
        let settings = with_option("btl", text).unwrap();
        assert_eq!(transports(&settings), expected, "{text}");
        assert!(settings.notices().is_empty());
    }
    assert!(with_option("pml", "ob1").unwrap().selected(&PML)[0].component == &MATCHING);
}

#[test]
fn a_wrong_selection_is_an_error() {
    assert_refused(with_option("btl", "self,shmm"), &["--mca", "\"shmm\"", "did you mean \"shm\"?"]);
    assert_refused(with_option("btl", "^vadre"), &["did you mean \"vader\"?"]);
    assert_refused(with_option("btl", "self,^shm"), &["begins with ^"]);
    assert_refused(with_option("btl", "^self,shm"), &["leaves no btl component"]);
    assert_refused(with_option("pml", "ucx"), &["no pml component \"ucx\"", "it has matching"]);
    assert_refused(with_variable("KEEL_MCA_btl", "self,uct"), &["KEEL_MCA_btl", "\"uct\""]);
    assert_refused(with_variable("OMPI_MCA_btl", "slef,sm"), &["OMPI_MCA_btl", "did you mean \"self\"?"]);
}

#[test]
fn an_inherited_selection_of_foreign_components_gets_one_notice() {
    for (name, text) in [("btl", "^openib"), ("btl", "self,vader,tcp"), ("btl", "self,uct,vendor9"), ("pml", "ucx")] {
        let settings = with_variable(&format!("OMPI_MCA_{name}"), text).unwrap();
        assert_eq!(transports(&settings), ALL);
        assert_eq!(settings.selected(&PML).len(), 1);
        let [notice] = settings.notices() else { panic!("{:?}", settings.notices()) };
        assert!(notice.starts_with(&format!("ignoring OMPI_MCA_{name}={text}: ")), "{notice}");
    }
}

#[test]
fn an_exclusion_keeps_the_names_that_keel_knows() {
    for outcome in [with_variable("OMPI_MCA_btl", "^uct,vader"), with_option("btl", "^uct,vader")] {
        let settings = outcome.unwrap();
        assert_eq!(transports(&settings), [("self", false)]);
        assert_eq!(settings.notices().len(), 1);
    }
}
