//! Compiles the C side of the bindings against the installed libibverbs, if the feature `native` asks for that.

fn main() {
    println!("cargo::rerun-if-changed=src/ibv/shim.c");
    if std::env::var_os("CARGO_FEATURE_NATIVE").is_some() {
        cc::Build::new().file("src/ibv/shim.c").warnings_into_errors(true).compile("keel_ibv");
        println!("cargo::rustc-link-lib=ibverbs");
    }
}
