//! A rank that uses its `Job` directly, to show what MPI does not: it prints its rank, program, CPUs and neighbours.

use keel_base::{ProcessName, Result};
use keel_bootstrap::Job;
use rustix::io::{pread, pwrite};

/// Too long for one value of PMI-1.
fn card(rank: u32) -> Vec<u8> {
    (0..8192 - rank).map(|index| (index % 251 + rank) as u8).collect()
}

fn main() -> Result<()> {
    let job = Job::join()?;
    let (rank, size) = (job.name().index, job.size() as u32);
    pwrite(job.host_memory(), &[1], rank.into()).unwrap();
    let remark = |when| {
        job.notice(&format!("{when}, from all"));
        if rank >= size / 2 {
            job.notice(&format!("{when}, from the upper half"));
        }
    };
    remark("early");
    job.exchange(&card(rank))?;

    // Cards can be looked up inside a fence.
    job.begin_fence()?;
    for index in 0..size {
        assert_eq!(job.card_of(ProcessName { index, ..job.name() })?, card(index));
    }
    while !job.fence_done()? {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    remark("late");

    let neighbours: Vec<_> = job.host_members().iter().map(|name| name.index).collect();
    let mut marks = vec![0; size as usize];
    pread(job.host_memory(), &mut marks[..], 0).unwrap();
    assert_eq!(neighbours, (0..size).filter(|&rank| marks[rank as usize] == 1).collect::<Vec<_>>());
    println!("{rank} app={} cpus={} {neighbours:?}", job.app_number(), job.host_cpus());
    job.finalize();
    Ok(())
}
