//! The checks of frames, sleep and endings.

use super::Rig;
use super::rig::frame;
use crate::{Payload, Peer};
use keel_datatype::{Buffer, Datatype, Named};

/// Every length up to a few cache lines, and the largest that the transport admits at that moment.
pub fn frames_of_every_size_arrive_whole_and_in_order(mut rig: Rig) {
    let to = rig.last();
    let mut lengths = Vec::new();
    for serial in 0..600 {
        let transport = &rig.nodes[0].transport;
        let largest = transport.largest_payload(Peer(to as u32));
        assert!(largest >= transport.limits().payload && transport.limits().payload >= 64);
        lengths.push([serial / 3, largest, serial * 97][serial % 3].min(largest));
        rig.send(0, to, serial, lengths[serial]);
    }
    rig.expect(0, to, &lengths);
}

/// Both directions of every pair begin together, and no frame is put down to the wrong peer.
pub fn all_pairs_talk_at_once(mut rig: Rig) {
    let size = rig.nodes.len();
    let all = (0..size).flat_map(|from| (0..size).map(move |to| (from, to)));
    let pairs: Vec<_> = all.filter(|(from, to)| from != to || size == 1).collect();
    let lengths: Vec<_> = (0..200).map(|serial| serial % 65).collect();
    for (serial, &len) in lengths.iter().enumerate() {
        pairs.iter().for_each(|&(from, to)| rig.send(from, to, serial, len));
    }
    pairs.iter().for_each(|&(from, to)| rig.expect(from, to, &lengths));
}

/// A receiver that does not poll stops its sender within bounded memory.
pub fn a_flood_is_refused_and_loses_nothing(mut rig: Rig) {
    let (to, len) = (rig.last(), rig.nodes[0].transport.limits().payload);
    let most = (32 << 20) / len;
    let accepted = (0..most).take_while(|&serial| rig.try_send(0, to, serial, len)).count();
    assert!(accepted < most, "the transport buffers without bound");
    rig.send(0, to, accepted, len);
    rig.expect(0, to, &vec![len; accepted + 1]);
}

/// An idle transport lets its process sleep, and one with a frame to deliver does not.
pub fn a_waiting_frame_forbids_sleep(mut rig: Rig) {
    let to = rig.last();
    for serial in 0..3 {
        rig.send(0, to, serial, 8);
        rig.expect(0, to, &vec![8; serial + 1]);
        rig.poll_until(|rig| rig.nodes[to].transport.prepare_to_sleep());
    }
    rig.send(0, to, 3, 8);
    rig.nodes[to].is_open = false;
    rig.poll_until(|rig| !rig.nodes[to].transport.prepare_to_sleep());
    rig.nodes[to].is_open = true;
    rig.expect(0, to, &[8; 4]);
}

/// What was sent and flushed arrives although its sender is gone, and the close is reported after it.
pub fn frames_outlive_their_sender(mut rig: Rig) {
    let to = rig.last();
    (0..20).for_each(|serial| rig.send(0, to, serial, 64));
    rig.poll_until(|rig| rig.nodes[0].transport.is_flushed());
    if to != 0 {
        rig.nodes[0].transport.close();
        rig.nodes[0].is_open = false;
        rig.poll_until(|rig| rig.nodes[to].log.closed == [Peer(0)]);
    }
    rig.expect(0, to, &[64; 20]);
}

/// A payload that does not lie in one piece arrives in its packed form.
pub fn scattered_payloads_arrive_packed(mut rig: Rig) {
    let to = rig.last();
    let (_, header, packed) = frame(0, 0, 60);
    // A short and an int, with two bytes between them.
    let mut memory: Vec<u8> = packed.chunks(6).flat_map(|pair| [&pair[..2], &[0xff; 2], &pair[2..]].concat()).collect();
    // SAFETY: the vector holds ten pairs, and outlives the send.
    let buffer = unsafe { Buffer::new(memory.as_mut_ptr(), 10, Datatype::named(Named::ShortInt)) };
    rig.call_until(0, |transport| transport.send(Peer(to as u32), header, Payload::part(&buffer, 0, 60)));
    rig.expect(0, to, &[60]);
}

/// Processes that poll only when their descriptors tell them to still connect, deliver and find room. Then the
/// descriptors fall silent.
pub fn sleepers_are_woken_for_all_their_work(mut rig: Rig) {
    let (to, len) = (rig.last(), rig.nodes[0].transport.limits().payload);
    let count = ((12 << 20) / len).min(5000);
    rig.lets_sleep = true;
    rig.send(0, to, 0, len);
    rig.expect(0, to, &[len]);
    rig.nodes[to].is_open = to == 0;
    let accepted = (1..count).take_while(|&serial| rig.try_send(0, to, serial, len)).count();
    rig.nodes[to].is_open = true;
    (accepted + 1..count).for_each(|serial| rig.send(0, to, serial, len));
    rig.call_until(0, |transport| transport.is_flushed());
    rig.expect(0, to, &vec![len; count]);
    rig.poll_until(|rig| rig.nodes.iter_mut().all(|node| node.falls_asleep() && node.is_signalled() != Some(true)));
}

/// Frames that a dead peer will never take do not keep their sender from finishing, or from sleeping.
pub fn a_forgotten_peer_holds_nothing_up(mut rig: Rig) {
    let (to, len) = (rig.last(), rig.nodes[0].transport.limits().payload);
    rig.send(0, to, 0, len);
    rig.expect(0, to, &[len]);
    rig.nodes[to].is_open = to == 0;
    (1..).find(|&serial| !rig.try_send(0, to, serial, len));
    rig.nodes[0].transport.forget(Peer(to as u32));
    rig.call_until(0, |transport| transport.is_flushed() && transport.prepare_to_sleep());
}
