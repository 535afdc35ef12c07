//! A transport in Rust behind both adapters.

use keel_base::{ProcessName, Result, ensure};
use keel_btl::conformance::{MemorySite, Rig};
use keel_btl::loopback::{COMPONENT, Loopback};
use keel_btl::{Access, FRAMEWORK, Header, Limits, Offer, Operation, Payload, Peer, Sink, Site, Start, Transport};
use keel_btl_plugin::Plugin;
use keel_datatype::Buffer;
use keel_mca::{Registry, Settings};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::Arc;

/// The self transport, with every kind of access.
struct Mirror {
    frames: Loopback,
    accesses: u64,
    ended: Vec<u64>,
}

fn open(site: Arc<dyn Site>, settings: &Settings) -> Result<Mirror> {
    ensure!(site.job_size() == 1, Other, "a mirror shows one process");
    site.publish(b"here");
    let contact = site.contact(site.name())?;
    assert_eq!((&contact.address[..], contact.secret), (&b"here"[..], site.secret()));
    let stranger = ProcessName { job: 0, index: 9 };
    assert!(site.is_asked_for() && site.is_on_this_host(site.name()) && !site.is_on_this_host(stranger));
    site.notice(&site.contact(stranger).err().unwrap().to_string());
    Ok(Mirror { frames: Loopback::open(site.name(), settings), accesses: 0, ended: Vec::new() })
}

keel_btl_plugin::export!(COMPONENT, open);

impl Transport for Mirror {
    fn limits(&self) -> Limits {
        self.frames.limits()
    }

    fn description(&self) -> String {
        "é".repeat(1000)
    }

    fn reaches(&self, name: ProcessName) -> Result<()> {
        self.frames.reaches(name)
    }

    fn connect(&mut self, peer: Peer, name: ProcessName) -> Result<()> {
        self.frames.connect(peer, name)
    }

    fn send(&mut self, peer: Peer, header: Header, payload: Payload<'_>) -> bool {
        self.frames.send(peer, header, payload)
    }

    fn poll(&mut self, sink: &mut dyn Sink) -> bool {
        let ended = self.ended.drain(..).map(|token| sink.accessed(token, true)).count();
        self.frames.poll(sink) || ended > 0
    }

    fn prepare_to_sleep(&mut self) -> bool {
        self.ended.is_empty() && self.frames.prepare_to_sleep()
    }

    fn offer(&mut self, _: Peer, buffer: &Buffer) -> Option<Offer> {
        self.expose(buffer)
    }

    fn expose(&mut self, buffer: &Buffer) -> Option<Offer> {
        Some(Offer([buffer.contiguous()? as u64, buffer.len() as u64]))
    }

    fn access(&mut self, Access { offer: Offer([start, len]), offset, local, operation, token, .. }: Access) -> Start {
        if self.ended.len() == 16 {
            return Start::Busy;
        }
        assert!(offset + local.len() <= len as usize);
        let (there, here) = ((start as *mut u8).wrapping_add(offset), local.contiguous().unwrap());
        // SAFETY: both sides are in range, the words are aligned, and no other thread knows of them.
        unsafe {
            let (word, old) = (there.cast::<u64>(), here.cast::<u64>());
            match operation {
                Operation::Get => here.copy_from(there, local.len()),
                Operation::Put => there.copy_from(here, local.len()),
                Operation::FetchAdd(addend) => *old = word.replace(*word + addend),
                Operation::CompareSwap { expected, new } => {
                    *old = word.replace(if *word == expected { new } else { *word })
                }
            }
        }
        self.accesses += 1;
        self.ended.push(token);
        Start::Started
    }

    fn counters(&self, report: &mut dyn FnMut(&str, u64)) {
        report("accesses", self.accesses);
    }
}

fn plug_in(site: Arc<dyn Site>, pairs: &[(&str, &str)]) -> Result<Plugin> {
    static REGISTRY: Registry = Registry { frameworks: &[&FRAMEWORK], components: &[&COMPONENT], params: &[] };
    // SAFETY: the table is that of the macro.
    unsafe { Plugin::open(&PLUGIN, &COMPONENT, site, &Settings::from_pairs(&REGISTRY, pairs)?) }
}

keel_btl::conformance_tests!(
    Rig::with_sites(1, |site| Box::new(plug_in(site, &[]).unwrap())).expecting_one_sided_access()
);

#[test]
fn parameters_text_and_reasons_cross() {
    let site = MemorySite::job(1).remove(0);
    let plugin = plug_in(site.clone(), &[("btl_self_eager_limit", "3k")]).unwrap();
    assert_eq!(plugin.limits().eager, 3072);
    assert_eq!(plugin.description(), "é".repeat(511));
    assert_eq!(site.notices(), ["rank 9 has published no address"]);
    let reason = plugin.reaches(ProcessName { job: 0, index: 1 }).unwrap_err();
    assert_eq!(reason.to_string(), "it serves only a process's messages to itself");
    let mut counters = Vec::new();
    plugin.counters(&mut |name, value| counters.push(format!("{name}={value}")));
    assert_eq!(counters, ["accesses=0"]);
    assert_eq!(plug_in(MemorySite::job(2).remove(0), &[]).err().unwrap().to_string(), "a mirror shows one process");
}

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it passes each call on.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises hold for this call too.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(memory, layout) }
    }
}

struct Tally(usize);

impl Sink for Tally {
    fn admit(&mut self, _: ProcessName) -> Peer {
        unreachable!()
    }

    fn receive(&mut self, _: Peer, _: Header, payload: &[u8]) -> bool {
        self.0 += payload.len();
        true
    }

    fn accessed(&mut self, _: u64, _: bool) {
        unreachable!()
    }

    fn closed(&mut self, _: Peer) {
        unreachable!()
    }

    fn failed(&mut self, _: Peer, _: keel_base::Error) {
        unreachable!()
    }
}

#[test]
fn a_frame_crosses_without_allocation() {
    let (mut plugin, mut tally) = (plug_in(MemorySite::job(1).remove(0), &[]).unwrap(), Tally(0));
    let mut round = || {
        let before = ALLOCATIONS.get();
        assert!(plugin.send(Peer(0), Header::default(), Payload::bytes(b"12345678")) && plugin.poll(&mut tally));
        ALLOCATIONS.get() - before
    };
    assert!(round() > 0, "the first frame makes the queue");
    assert_eq!([round(), round()], [0, 0]);
    assert_eq!(tally.0, 24);
}
