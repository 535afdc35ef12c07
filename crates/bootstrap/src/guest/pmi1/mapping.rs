//! `PMI_process_mapping`, which says what host each rank is on.
//!
//! It reads `(vector,ITEM,...)`. An item is `(first host, hosts, ranks on each)`, a bare host that has one rank, or
//! `[ITEM,...]xN`. Ranks are dealt out in that order, and from the start again if there are more of them.
//! The work goes with the items and with the ranks on one host, not with the size of a block.

/// Real maps nest once.
const DEEPEST: usize = 8;

enum Item {
    Block { first: u64, hosts: u64, each: u64 },
    Repeat { items: Vec<Item>, times: u64 },
}

/// The ranks that share a host with `rank`, in order. `None` if the text is not a map.
pub(super) fn neighbours(text: &str, rank: u32, size: u32) -> Option<Vec<u32>> {
    let text: String = text.split_whitespace().collect();
    let mut rest = text.strip_prefix("(vector,")?;
    let items = take_items(&mut rest, 0).filter(|items| rest == ")" && !items.is_empty())?;
    let map = [Item::Repeat { items, times: size.into() }];
    let mut own_host = None;
    deal(&map, &mut 0, u64::from(rank) + 1, &mut |start, first, _, each| {
        own_host = Some(first + (u64::from(rank) - start) / each);
    });
    let (own_host, mut ranks) = (own_host?, Vec::new());
    deal(&map, &mut 0, size.into(), &mut |start, first, hosts, each| {
        if (first..first + hosts).contains(&own_host) {
            let from = start + (own_host - first) * each;
            ranks.extend((from..(from + each).min(size.into())).map(|rank| rank as u32));
        }
    });
    Some(ranks)
}

/// Shows `visit` each block that starts below the rank `end`: its first rank, then its three numbers.
fn deal(items: &[Item], next: &mut u64, end: u64, visit: &mut impl FnMut(u64, u64, u64, u64)) {
    for item in items {
        match *item {
            _ if *next >= end => return,
            Item::Block { first, hosts, each } => {
                visit(*next, first, hosts, each);
                *next += hosts * each;
            }
            Item::Repeat { ref items, mut times } => {
                while times > 0 && *next < end {
                    deal(items, next, end, visit);
                    times -= 1;
                }
            }
        }
    }
}

/// Items without ranks are left out, so that dealing always advances.
fn take_items(text: &mut &str, depth: usize) -> Option<Vec<Item>> {
    let mut all = Vec::new();
    loop {
        if skip(text, "(") {
            let (first, hosts, each) = (take_number(text, ",")?, take_number(text, ",")?, take_number(text, ")")?);
            all.extend((hosts * each > 0).then_some(Item::Block { first, hosts, each }));
        } else if depth < DEEPEST && skip(text, "[") {
            let items = take_items(text, depth + 1)?;
            let times = skip(text, "]x").then(|| take_number(text, ""))??;
            all.extend((times > 0 && !items.is_empty()).then_some(Item::Repeat { items, times }));
        } else {
            all.push(Item::Block { first: take_number(text, "")?, hosts: 1, each: 1 });
        }
        if !skip(text, ",") {
            return Some(all);
        }
    }
}

fn take_number(text: &mut &str, ending: &str) -> Option<u64> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    *text = rest.strip_prefix(ending)?;
    digits.parse::<u32>().ok().map(u64::from)
}

fn skip(text: &mut &str, prefix: &str) -> bool {
    text.strip_prefix(prefix).map(|rest| *text = rest).is_some()
}
