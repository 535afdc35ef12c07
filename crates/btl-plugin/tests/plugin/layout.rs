//! The header and its Rust twin agree on every constant, size and offset.

use crate::{compile, scratch};
use keel_btl_plugin::abi;
use std::mem::offset_of;

macro_rules! facts {
    ($($rust:ident = $c:literal { $($field:ident)* })*) => {
        vec![$(
            (format!("sizeof(keel_btl_{})", $c), size_of::<abi::$rust>()),
            $((format!("offsetof(keel_btl_{}, {})", $c, stringify!($field)), offset_of!(abi::$rust, $field)),)*
        )*]
    };
}

#[test]
fn the_header_has_the_layout_of_the_adapters() {
    let mut facts = facts! {
        Name = "name" { job index }
        Words = "words" { words }
        Payload = "payload" { bytes length source pack }
        Contact = "contact" { length address secret }
        Value = "value" { text number is_set }
        Site = "site" { context name job_size is_asked_for secret is_on_this_host publish contact notice parameter }
        Sink = "sink" { context admit receive accessed closed failed }
        Access = "access" { peer operation offer offset local length operand expected token }
        Module = "module" { payload_limit eager_limit fetch_delay_nanoseconds descriptor description }
        Table = "table" {
            version open reaches connect send poll prepare_to_sleep forget is_flushed close destroy largest_payload
            offer expose withdraw access counters
        }
    };
    macro_rules! constants {
        ($($name:ident)*) => { [$((format!("KEEL_BTL_{}", stringify!($name)), abi::$name as usize)),*] };
    }
    facts.extend(constants!(VERSION TEXT_SIZE GET PUT FETCH_ADD COMPARE_SWAP STARTED BUSY REFUSED));

    let assertions = facts.iter().map(|(c, rust)| format!("_Static_assert({c} == {rust}, \"{c}\");\n"));
    let folder = scratch();
    let source = folder.path().join("layout.c");
    std::fs::write(&source, format!("#include <keel/btl.h>\n{}", assertions.collect::<String>())).unwrap();
    compile(&source, &source.with_extension("so"));
}
