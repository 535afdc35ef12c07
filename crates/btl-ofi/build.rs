//! Makes the bindings from libfabric's installed headers.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "native")]
    bindings::make();
}

#[cfg(feature = "native")]
mod bindings {
    use bindgen::callbacks::{IntKind, ParseCallbacks};
    use std::env;
    use std::path::PathBuf;

    const HEADERS: &str = "src/fabric/headers.h";
    /// All of these are inline in the headers, so the plug-in needs no symbol of libfabric's when it is loaded.
    const FUNCTIONS: &str = "data_progress_of|fi_(av_insert|av_open|close|compare_atomicmsg|compare_atomicvalid|\
        control|cq_open|cq_read|cq_readerr|domain|enable|endpoint|ep_bind|fetch_atomicmsg|fetch_atomicvalid|\
        getname|inject|inject_write|mr_bind|mr_desc|mr_enable|mr_key|mr_reg|readmsg|recvmsg|\
        sendmsg|setopt|trywait|writemsg)";

    /// Most macros are bits of a 64-bit word of flags.
    #[derive(Debug)]
    struct WideMacros;

    impl ParseCallbacks for WideMacros {
        fn int_macro(&self, _name: &str, value: i64) -> Option<IntKind> {
            (value >= 0).then_some(IntKind::U64)
        }
    }

    pub fn make() {
        let out = PathBuf::from(env::var_os("OUT_DIR").unwrap());
        let bindings = bindgen::builder()
            .header(HEADERS)
            .allowlist_function(FUNCTIONS)
            .allowlist_type("fi_(context2|cq_data_entry)")
            .allowlist_var("FI_.*")
            .prepend_enum_name(false)
            .derive_default(true)
            .layout_tests(false)
            .parse_callbacks(Box::new(WideMacros))
            .parse_callbacks(Box::new(bindgen::CargoCallbacks::new()))
            .wrap_static_fns(true)
            .wrap_static_fns_path(out.join("inline"))
            .generate();
        let bindings = bindings.expect("the feature `native` needs libfabric's headers");
        bindings.write_to_file(out.join("libfabric.rs")).unwrap();
        cc::Build::new().file(out.join("inline.c")).include(".").compile("keel_fabric");
    }
}
