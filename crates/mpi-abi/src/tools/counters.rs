//! The performance variables, and the totals behind them. Those that Open MPI has keep its names and classes.

use super::*;
use keel_base::Members;
use keel_mca::Registry;
use keel_pml::monitoring::{Flow, Monitoring, PeerTraffic, Tally};
use keel_runtime::{Phase, pml};

pub(super) struct Variable {
    pub name: String,
    pub help: String,
    pub category: String,
    pub class: c_int,
    pub quantity: Quantity,
}

/// One of the tallies for a peer.
type Line = fn(&PeerTraffic) -> Tally;
/// One of the two numbers of a tally.
type Unit = fn(Tally) -> u64;

#[derive(Clone)]
pub(super) enum Quantity {
    /// For each peer of a communicator.
    ToPeers(Line, Unit),
    /// A histogram for each peer of a communicator.
    Histograms,
    Collectives(Flow, Unit),
    /// The messages that monitoring has counted and this transport has carried.
    Carried(&'static str, Unit),
    /// A transport's own counter.
    Transport(&'static str, String),
    /// No number, but the means to write the profile of a phase.
    Flush,
}

/// The variables that there are now. A transport's own counters appear when it opens.
pub(super) fn all(registry: &Registry) -> Vec<Variable> {
    const SHIM: &str = "pml_monitoring";
    let mut all = Vec::new();
    let mut add = |category: &str, name: String, class, quantity, help: String| {
        all.push(Variable { name, help, category: category.to_owned(), class, quantity });
    };
    let units: [(_, _, _, Unit); 2] = [
        ("count", "number", MPI_T_PVAR_CLASS_COUNTER, |tally| tally.count),
        ("size", "bytes", MPI_T_PVAR_CLASS_AGGREGATE, |tally| tally.bytes),
    ];
    let per_peer: [(_, _, Line); 3] = [
        ("pml_monitoring_messages", "messages sent to", |traffic| traffic.external),
        ("pml_monitoring_internal_messages", "internal messages, if kept apart, sent to", |traffic| traffic.internal),
        ("coll_monitoring_messages", "exchanges that collectives asked for with", |traffic| traffic.collective),
    ];
    let flows = [
        ("o2a", "one-to-all", Flow::OneToAll),
        ("a2o", "all-to-one", Flow::AllToOne),
        ("a2a", "all-to-all", Flow::AllToAll),
    ];
    for (suffix, noun, class, unit) in units {
        for (stem, what, tally) in per_peer {
            let help = format!("The {noun} of {what} each peer of a communicator.");
            add(SHIM, format!("{stem}_{suffix}"), MPI_T_PVAR_CLASS_SIZE, Quantity::ToPeers(tally, unit), help);
        }
        for (stem, what, flow) in flows {
            let help = format!("The {noun} of {what} collectives on a communicator.");
            add(SHIM, format!("coll_monitoring_{stem}_{suffix}"), class, Quantity::Collectives(flow, unit), help);
        }
        for transport in registry.components_of("btl") {
            let category = format!("btl_{}", transport.name);
            let help = format!("The {noun} of monitored messages sent through {}.", transport.name);
            let quantity = Quantity::Carried(transport.name, unit);
            add(&category, format!("{category}_messages_{suffix}"), class, quantity, help);
        }
    }
    let help = "For each peer of a communicator, the number of messages sent in each of 66 size classes.";
    add(SHIM, format!("{SHIM}_messages_histogram"), MPI_T_PVAR_CLASS_COUNTER, Quantity::Histograms, help.into());
    let help = "A NAME. Stopping it writes the traffic since it was started to NAME.RANK.prof.";
    add(SHIM, format!("{SHIM}_flush"), MPI_T_PVAR_CLASS_GENERIC, Quantity::Flush, help.into());

    if Phase::current() != Phase::Uninitialized {
        for (transport, counter, _) in pml().transport_counters() {
            let category = format!("btl_{transport}");
            let (name, help) = (format!("{category}_{counter}"), format!("The counter {counter} of {transport}."));
            add(&category, name, MPI_T_PVAR_CLASS_COUNTER, Quantity::Transport(transport, counter), help);
        }
    }
    all
}

pub(super) fn monitoring() -> Outcome<&'static Monitoring> {
    let refusal = |cure| Refusal::explained(MPI_T_ERR_NOT_ACCESSIBLE, format!("a monitoring variable needs {cure}"));
    if Phase::current() == Phase::Uninitialized {
        return Err(refusal("MPI to be initialized; allocate its handle after MPI_Init"));
    }
    pml().monitoring().ok_or_else(|| refusal("monitoring, which is off; set pml_monitoring_enable to 1"))
}

/// Reads a variable's totals since `MPI_Init`. It outlives the communicator that it was made for, and MPI itself.
pub(super) type Reader = Box<dyn Fn() -> Vec<u64> + Send>;

impl Quantity {
    pub fn is_bound_to_communicator(&self) -> bool {
        matches!(self, Self::ToPeers(..) | Self::Histograms | Self::Collectives(..))
    }

    /// Nothing, for the one variable that is no number.
    pub fn reader(self, object: &Array<Handle<Comm>>) -> Outcome<Option<Reader>> {
        if let Self::Transport(transport, counter) = self {
            return Ok(Some(Box::new(move || {
                let own = pml().transport_counters().into_iter().find(|it| it.0 == transport && it.1 == counter);
                vec![own.map_or(0, |(.., count)| count)]
            })));
        }
        let shim = monitoring()?;
        let channel = || object.get(1)?[0].get("obj_handle").map(Comm::channel);
        let traffic = move |peers: &Members| peers.iter().map(|peer| shim.traffic_to(peer)).collect::<Vec<_>>();
        Ok(Some(match self {
            Self::ToPeers(tally, unit) => {
                let peers = channel()?.peers().clone();
                Box::new(move || traffic(&peers).iter().map(tally).map(unit).collect())
            }
            Self::Histograms => {
                let peers = channel()?.peers().clone();
                Box::new(move || traffic(&peers).iter().flat_map(|traffic| traffic.histogram).collect())
            }
            Self::Collectives(flow, unit) => {
                let page = shim.page_of(channel()?);
                Box::new(move || vec![unit(shim.collectives(page, flow))])
            }
            Self::Carried(transport, unit) => Box::new(move || {
                let ledger = shim.ledger();
                let served = ledger.peers().filter(|&(peer, _)| pml().transport_used_for(peer) == Some(transport));
                vec![served.map(|(_, traffic)| unit(traffic.external) + unit(traffic.internal)).sum()]
            }),
            Self::Transport(..) | Self::Flush => return Ok(None),
        }))
    }
}
