use super::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

#[test]
fn the_maps_of_real_launchers_are_read() {
    for (map, rank, size, expected) in [
        ("(vector,(0,2,2))", 2, 4, &[2, 3][..]),
        ("(vector,(0,1,3),(1,1,1))", 1, 4, &[0, 1, 2]),
        ("(vector,(0,2,1),(0,1,1),(0,1,1))", 0, 4, &[0, 2, 3]),
        ("(vector,[(0,2,1)]x2,0)", 4, 5, &[0, 2, 4]),
        ("(vector,(0,1,1))", 1, 3, &[0, 1, 2]),
        ("(vector, (0,1000000000,2))", 1_999_999_999, 2_000_000_000, &[1_999_999_998, 1_999_999_999]),
    ] {
        assert_eq!(mapping::neighbours(map, rank, size).as_deref(), Some(expected), "{map}");
    }
}

#[test]
fn what_is_not_a_map_is_refused() {
    let deep = format!("(vector,{}", "[".repeat(100_000));
    for map in ["", "(vector,)", "(vector,(0,0,4))", "(vector,[(0,1,0)]x4000000000)", "(vector,0", "(list,0)", &deep] {
        assert_eq!(mapping::neighbours(map, 0, 4), None, "{map}");
    }
}

#[test]
fn a_barrier_may_end_ahead_of_another_answer() {
    let (ours, mut theirs) = UnixStream::pair().unwrap();
    let client = Pmi1::over(ours.into());
    client.begin_fence(Spread::OnDemand).unwrap();
    assert!(!client.fence_done(Duration::ZERO).unwrap());
    let launcher = std::thread::spawn(move || {
        let requests = BufReader::new(&theirs).lines().take(2).collect::<io::Result<Vec<_>>>().unwrap();
        assert_eq!(requests, ["cmd=barrier_in", "cmd=get kvsname= key=card-3-0"]);
        theirs.write_all(b"cmd=barrier_out tag=0\ncmd=get_result rc=0 value=01ff.\n").unwrap();
        theirs
    });
    assert_eq!(client.get(3, "card").unwrap(), [1, 255]);
    let theirs = launcher.join().unwrap();
    assert!(client.fence_done(Duration::ZERO).unwrap());
    drop(theirs);
    assert!(client.fence_done(Duration::ZERO).unwrap_err().to_string().contains("closed"));
}

/// A list of items, and the host of each rank that it describes.
fn items() -> impl Strategy<Value = (String, Vec<u32>)> {
    let join = |items: Vec<(String, Vec<u32>)>| {
        let (texts, hosts): (Vec<_>, Vec<_>) = items.into_iter().unzip();
        (texts.join(","), hosts.concat())
    };
    let block = (0..4u32, 0..4u32, 0..4usize).prop_map(|(first, hosts, each)| {
        (format!("({first},{hosts},{each})"), (first..first + hosts).flat_map(|host| vec![host; each]).collect())
    });
    let item = prop_oneof![block, (0..4u32).prop_map(|host| (host.to_string(), vec![host]))];
    let item = item.prop_recursive(2, 8, 3, move |item| {
        (vec(item, 1..3).prop_map(join), 0..4usize)
            .prop_map(|((text, hosts), times)| (format!("[{text}]x{times}"), hosts.repeat(times)))
    });
    vec(item, 1..4).prop_map(join)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_map_agrees_with_its_expansion((text, hosts) in items(), size in 1..60u32, rank in 0..60u32) {
        let (rank, host) = (rank % size, |rank: u32| hosts[rank as usize % hosts.len()]);
        let expected = (!hosts.is_empty()).then(|| (0..size).filter(|&peer| host(peer) == host(rank)).collect());
        prop_assert_eq!(mapping::neighbours(&format!("(vector,{text})"), rank, size), expected);
    }

    #[test]
    fn any_map_that_is_accepted_holds_the_rank(text in r"\(vector,([\[(),012é]|\]x|4294967295|\(1,4294967295,4294967295\)){0,6}\)") {
        prop_assert!(mapping::neighbours(&text, 5, 9).is_none_or(|ranks| ranks.contains(&5)));
    }

    #[test]
    fn bytes_survive_in_lines_that_slurm_takes(bytes in vec(any::<u8>(), 0..2000)) {
        let (mut joined, mut has_more) = (Vec::new(), true);
        for piece in line::split(&bytes) {
            let request = format!("cmd=put kvsname={:k<256} key={:k<64} value={piece}\n", "", "");
            prop_assert!(has_more && request.len() <= 1024);
            has_more = line::append(field(&request, "value").unwrap(), &mut joined).unwrap();
        }
        prop_assert_eq!((joined, has_more), (bytes, false));
    }

    #[test]
    fn only_a_well_formed_piece_is_accepted(piece in "[0-9a-fé+= .-]{0,5}") {
        let mut bytes = Vec::new();
        if line::append(&piece, &mut bytes).is_some() {
            prop_assert_eq!(line::split(&bytes).next().unwrap(), piece.replace('-', "."));
        }
    }

    #[test]
    fn noise_is_never_a_value(noise in vec(any::<u8>(), 0..300)) {
        let (ours, mut theirs) = UnixStream::pair().unwrap();
        theirs.write_all(&noise).unwrap();
        theirs.shutdown(std::net::Shutdown::Write).unwrap();
        prop_assert!(Pmi1::over(ours.into()).get(0, "card").is_err());
    }
}
