//! The order of the sources, unknown names, and the way from mpiexec to its ranks.

use super::*;
use keel_mca::Origin;
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;

#[test]
fn each_source_beats_the_next() {
    let home = tempfile::tempdir().unwrap();
    let (user, site) = (home.path().join(".config/keel/mca-params.conf"), home.path().join("etc/keel-mca-params.conf"));
    for (path, text) in [(&user, "\nmpi_thread_level = 1"), (&site, "mpi_thread_level = 3")] {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let mut environment = vec![("HOME", home.path().to_str().unwrap()), ("XDG_CONFIG_HOME", "relative/is/ignored")];
    let level =
        |sources: Sources| load(&sources).map(|set| (set.get(&LEVEL).name, set.origin(&LEVEL).clone())).unwrap();
    let prefix = Some(home.path());

    assert_eq!(level(sources(None, &[])), ("single", Origin::Default));
    assert_eq!(level(sources(prefix, &[])), ("multiple", Origin::File { path: site, line: 1 }));
    assert_eq!(level(sources(prefix, &environment)), ("funneled", Origin::File { path: user, line: 2 }));
    for (variable, name) in [
        ("OMPI_MPI_THREAD_LEVEL", "single"),
        ("OMPI_MCA_mpi_thread_level", "multiple"),
        ("KEEL_MCA_mpi_thread_level", "funneled"),
    ] {
        environment.push((variable, name));
        assert_eq!(level(sources(prefix, &environment)), (name, Origin::Environment(variable.into())));
    }
    let options = [("mpi_thread_level", "0"), ("mpi_thread_level", "3")];
    assert_eq!(level(sources(prefix, &environment).with_options(options)), ("multiple", Origin::CommandLine));
}

#[test]
fn xdg_config_home_moves_the_users_file() {
    let files: Vec<_> = sources(None, &[("HOME", "/home/a"), ("XDG_CONFIG_HOME", "/b")]).files().collect();
    assert_eq!(files, [Path::new("/b/keel/mca-params.conf")]);
}

#[test]
fn names_are_read_in_any_spelling() {
    for name in ["btl_sm_single_copy", "BTL_VADER_SINGLE_COPY", "btl-shm-single-copy", "btl_sm_cma", "btl_vader_cma"] {
        assert!(!with_variable(&format!("KEEL_MCA_{name}"), "no").unwrap().get(&COPY), "{name}");
    }
    let (own, alias) = (("OMPI_MCA_btl_shm_eager_limit", "1"), ("OMPI_MCA_BTL_SM_EAGER_LIMIT", "2"));
    for environment in [[own, alias], [alias, own]] {
        assert_eq!(load(&sources(None, &environment)).unwrap().get(&LIMIT), 1);
    }
}

#[test]
fn an_unknown_name_gives_the_nearest_and_its_origin() {
    let nearest = "did you mean \"btl_shm_eager_limit\"?";
    assert_refused(with_option("btl_vader_eager_limt", "1"), &["--mca", "\"btl_vader_eager_limt\"", nearest]);
    assert_refused(with_variable("KEEL_MCA_eager_limit", "1"), &["KEEL_MCA_eager_limit", nearest]);
    assert_refused(with_option("zzz", "1"), &["keel info"]);
}

#[test]
fn an_inherited_unknown_name_is_a_notice_and_a_bad_value_is_not() {
    let settings = with_variable("OMPI_MCA_coll_hcoll_enable", "0").unwrap();
    assert_eq!(settings.notices(), ["ignoring OMPI_MCA_coll_hcoll_enable: Keel has no such parameter"]);
    assert_refused(with_variable("OMPI_MCA_btl_sm_eager_limit", "big"), &["OMPI_MCA_btl_sm_eager_limit", "\"big\""]);
    assert_refused(with_variable("OMPI_MPI_THREAD_LEVEL", "4"), &["OMPI_MPI_THREAD_LEVEL", "\"4\""]);
}

#[test]
fn ignored_and_empty_variables_let_weaker_sources_through() {
    let environment = [("KEEL_MCA_pml_depth", ""), ("OMPI_MCA_pml_depth", "7")];
    assert_eq!(load(&sources(None, &environment)).unwrap().get(&DEPTH), 7);
    let overridden = sources(None, &[("OMPI_MCA_pml_depth", "bad")]).with_options([("pml_depth", "8")]);
    assert_eq!(load(&overridden).unwrap().get(&DEPTH), 8);
}

#[test]
fn bytes_that_are_not_text_matter_only_in_a_setting() {
    let with = |name: &str| load(&Sources::new(None, [(name.into(), OsString::from_vec(vec![0xff]))]));
    assert!(with("OTHER").unwrap().notices().is_empty());
    assert_refused(with("KEEL_MCA_log_name"), &["KEEL_MCA_log_name", "not UTF-8"]);
}

#[test]
fn ranks_get_the_options_but_not_the_notices_and_a_nested_job_starts_afresh() {
    let mut environment = vec![("OMPI_MCA_pml", "ucx"), ("KEEL_MCA_pml_depth", "1")];
    let launcher = load(&sources(None, &environment).with_options([("pml_depth", "2"), ("btl", "^uct")])).unwrap();
    assert_eq!(launcher.notices().len(), 2);
    let handoff = launcher.handoff();
    environment.extend(handoff.iter().map(|(name, value)| (*name, value.as_str())));
    environment.push(("OMPI_MCA_from_a_wrapper_script", "1"));

    let rank = load(&sources(None, &environment)).unwrap();
    assert_eq!((rank.get(&DEPTH), rank.origin(&DEPTH)), (2, &Origin::CommandLine));
    assert_eq!(rank.notices(), ["ignoring OMPI_MCA_from_a_wrapper_script: Keel has no such parameter"]);

    let nested = load(&sources(None, &environment).with_options([("log_name", "inner")])).unwrap();
    assert_eq!((nested.get(&DEPTH), nested.notices().len()), (1, 2));
}
