//! `mpicc`, `mpicxx` and the header that they find.

use keel_tests::{Run, has_tool, prefix, root, scratch, tool};

/// The words that a shell makes of what `mpicc` prints.
fn shown(args: &[&str]) -> Vec<String> {
    shlex::split(&tool("mpicc").args(args).env("KEEL_CC", "").succeeds().stdout).unwrap()
}

fn compiles_header(wrapper: &str, language: &str, standards: &[&str]) {
    for standard in standards {
        let flags = ["-O2", "-Wall", "-Wextra", "-Werror", "-pedantic", "-S", "-o", "-", "-x", language];
        let source = root().join("tests/programs/tooling/header.c");
        let assembly = tool(wrapper).arg(format!("-std={standard}")).args(flags).arg(source).succeeds().stdout;
        assert!(assembly.contains("\tMPI_Waitall") || assembly.contains(" MPI_Waitall"), "the name is mangled");
    }
}

#[test]
fn the_header_is_clean_in_every_c() {
    compiles_header("mpicc", "c", &["c89", "c99", "c11", "c2x"]);
}

#[test]
fn the_header_is_clean_in_every_cxx_and_mpicxx_links() {
    if has_tool("c++") {
        compiles_header("mpicxx", "c++", &["c++98", "c++11", "c++2a"]);
        let folder = scratch();
        let ring = folder.path().join("ring");
        tool("mpicxx").args(["-x", "c++"]).arg(root().join("examples/ring.c")).arg("-o").arg(&ring).succeeds();
        Run::job(&ring, 2).succeeds();
    }
}

#[test]
fn link_flags_come_only_when_linking() {
    let links = |args: &[&str]| shown(&[&["-show"], args].concat()).contains(&"-lmpi_abi".into());
    for args in [&[][..], &["a.c"], &["a.o", "-Xlinker", "-E"], &["-x", "c", "-"], &["-lmain"], &["-MD", "a.c"]] {
        assert!(links(args), "{args:?}");
    }
    for args in [&["-c", "a.c"][..], &["a.c", "-E"], &["-MM", "a.c"], &["-v"], &["a.h", "-o", "a.gch"]] {
        assert!(!links(args), "{args:?}");
    }
    tool("mpicc").arg("-v").succeeds();
}

#[test]
fn showme_gives_each_part() {
    let path = prefix().display();
    let compile = [format!("-I{path}/include")];
    let link = shown(&["--showme:link"]);
    assert_eq!(shown(&["-showme:compile"]), compile);
    assert_eq!((&link[0], link.last().unwrap().as_str()), (&format!("-L{path}/lib"), "-lmpi_abi"));
    assert_eq!(shown(&["--showme"]), [&["cc".into()], &compile[..], &link].concat());
    assert_eq!(shown(&["-compile-info"]), [&["cc".into()], &compile[..]].concat());
    assert_eq!(shown(&["--showme:libdirs"]), [format!("{path}/lib")]);
    tool("mpicc").arg("--showme:lnik").fails_with(&["unknown option", "incdirs"]);
}

#[test]
fn arguments_stay_text_both_run_and_shown() {
    let args = ["-c", "-DTEXT=\"it's $HOME `id` \\\"", "-Ia b", "", "*", "~", "a\nb;é"];
    let command = || tool("mpicc").env("KEEL_CC", "printf '[%s]'").args(args);
    let expected = format!("[-I{}/include][{}]", prefix().display(), args.join("]["));
    assert_eq!(command().succeeds().stdout, expected);
    assert_eq!(Run::new("sh").arg("-c").arg(command().arg("-show").succeeds().stdout).succeeds().stdout, expected);
}

#[test]
fn the_compilers_fate_is_the_wrappers() {
    assert_eq!(tool("mpicxx").env("KEEL_CXX", "sh -c 'exit 7'").output().status.code(), Some(7));
    tool("mpicc").env("KEEL_CC", "no-such-compiler").arg("a.c").fails_with(&["no-such-compiler", "KEEL_CC"]);
    tool("mpicc").env("KEEL_CC", "'cc").fails_with(&["KEEL_CC has an unclosed quote"]);
    tool("mpicc").env("KEEL_CC", prefix().join("bin/mpicc")).arg("--version").succeeds();
}
