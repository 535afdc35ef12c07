//! Compiles the arithmetic on the floating-point formats that Rust lacks.

fn main() {
    println!("cargo::rerun-if-changed=src/reduce/wide.c");
    cc::Build::new().file("src/reduce/wide.c").warnings_into_errors(true).compile("keel_wide");
}
