//! Which of the host's providers may be used, and in what order they are tried.
//!
//! `FI_PROVIDER` needs no code here: libfabric lists only the providers that it allows.

/// The providers that need no special hardware, best first.
const SOFTWARE: [&str; 6] = ["tcp", "net", "udp", "sockets", "shm", "sm2"];

/// A list as a user writes it: in any letter case, with commas or spaces between the names.
#[derive(Default)]
pub struct Names(Vec<String>);

impl Names {
    pub fn parse(text: &str) -> Self {
        // Spaces around the semicolon of a layered name do not end it.
        let text = text.split(';').map(str::trim).collect::<Vec<_>>().join(";").to_lowercase();
        let names = text.split(|letter: char| letter == ',' || letter.is_whitespace());
        Self(names.filter(|name| !name.is_empty()).map(str::to_owned).collect())
    }

    /// The place of the first entry that is this name, or one of its layers: `tcp` stands for `tcp;ofi_rxm` too.
    fn position(&self, name: &str) -> Option<usize> {
        let name = name.to_lowercase();
        self.0.iter().position(|entry| *entry == name || name.split(';').any(|layer| layer == entry))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// As an include list, which allows everything while it is empty.
    fn place_of(&self, name: &str) -> Option<usize> {
        if self.is_empty() { Some(0) } else { self.position(name) }
    }
}

#[derive(Default)]
pub struct Rules {
    pub include: Names,
    pub exclude: Names,
    pub domains: Names,
    /// Keel's own TCP and shared memory are better than a software provider, unless the user wants one.
    pub allows_software: bool,
}

impl Rules {
    /// Lower is tried earlier. An error says why it is not tried at all.
    pub fn rank(&self, provider: &str, domain: &str) -> Result<[usize; 3], &'static str> {
        let place = self.include.place_of(provider).ok_or("not in btl_ofi_provider_include")?;
        if self.exclude.position(provider).is_some() {
            return Err("in btl_ofi_provider_exclude");
        }
        let software = SOFTWARE.iter().position(|&name| name == core_of(provider));
        if software.is_some() && !self.allows_software {
            return Err("in software, and not asked for");
        }
        let domain = self.domains.place_of(domain).ok_or("not on a domain in btl_ofi_domain_include")?;
        Ok([place, software.map_or(0, |at| at + 1), domain])
    }
}

fn core_of(provider: &str) -> &str {
    provider.split_once(';').map_or(provider, |(core, _)| core)
}

/// Whether only this host can reach such an endpoint.
pub fn is_confined(provider: &str, domain: &str) -> bool {
    matches!(core_of(provider), "shm" | "sm2") || domain == "lo"
}
