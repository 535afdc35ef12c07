//! The protocols in a seeded simulator. `KEEL_SIMULATOR_EFFORT=N` makes the runs N times as many.

mod checks;
mod heartbeats;
mod world;

use checks::check;
use keel_ft::{Body, Message};
use world::{Bug, Delivery, Plan, Random, World};

const NO_BUG: Bug = Some;

fn effort() -> u64 {
    std::env::var("KEEL_SIMULATOR_EFFORT").map_or(1, |effort| effort.parse().expect("a whole number"))
}

#[track_caller]
fn run_soundly(plan: Plan) -> World {
    let world = World::run(plan, NO_BUG);
    assert_eq!(check(&world), Ok(()), "{:?}", world.plan);
    world
}

/// Every shape of tree for up to 4 ranks, with each kind of work.
fn small_plans(seed: u64) -> impl Iterator<Item = Plan> {
    let shapes = [(1, 1), (2, 1), (3, 1), (3, 2), (4, 1), (4, 2), (4, 3)];
    shapes.into_iter().flat_map(move |(size, arity)| {
        let base = Plan { size, arity, seed: Some(seed), first_stayer: size, ..Plan::default() };
        let some_rank = Some(seed as usize % size);
        [
            Plan { agreements: 2, ..base.clone() },
            Plan { agreements: 1, absentee: some_rank, ..base.clone() },
            Plan { revoker: some_rank, first_stayer: size / 2, has_single_witness: true, ..base },
        ]
    })
}

/// Runs a plan with every choice of up to two crashes. A run is the same up to a crash, so a run without it counts the
/// points where it can come.
fn explore(plan: Plan, bug: Bug, look: &mut impl FnMut(&World)) {
    let world = World::run(plan, bug);
    look(&world);
    if world.plan.crashes.len() < 2 {
        for (victim, process) in world.survivors() {
            for point in 0..process.steps {
                let crashes = [&world.plan.crashes[..], &[(victim, point)]].concat();
                explore(Plan { crashes, ..world.plan.clone() }, bug, look);
            }
        }
    }
}

fn random_plan(seed: u64, largest: usize) -> Plan {
    let mut random = Random(seed);
    let size = largest / 2 + random.below(largest / 2 + 1);
    // Low ranks are near the root, where a death does most.
    let mut crash =
        |count: usize| (random.below(if count.is_multiple_of(2) { size } else { size.min(4) }), random.below(40));
    let crashes = (0..seed as usize % 9).map(&mut crash).collect();
    Plan {
        size,
        arity: [1 + usize::from(size > 20), 2, 3, 8][random.below(4)],
        seed: Some(seed),
        agreements: 1 + random.below(3),
        revoker: (random.below(2) == 0).then(|| random.below(size)),
        absentee: (random.below(4) == 0).then(|| random.below(size)),
        first_stayer: if random.below(3) == 0 { random.below(size) } else { size },
        has_single_witness: random.below(3) == 0,
        crashes,
    }
}

#[test]
fn every_crash_point_of_up_to_four_ranks_and_two_crashes_is_survived() {
    let mut runs = 0;
    for plan in (0..effort()).flat_map(small_plans) {
        explore(plan, NO_BUG, &mut |world| {
            assert_eq!(check(world), Ok(()), "{:?}", world.plan);
            runs += 1;
        });
    }
    println!("{runs} runs");
    assert!(runs > 10_000);
}

#[test]
fn random_crashes_are_survived_up_to_thousands_of_ranks() {
    for (largest, runs) in [(8, 2000), (60, 60), (500, 2), (4000, 1)] {
        (0..runs * effort()).for_each(|seed| drop(run_soundly(random_plan(seed + 4, largest))));
    }
}

#[test]
fn state_stays_bounded_over_many_agreements() {
    let crashes = vec![(0, 900), (1, 2000)];
    let plan = Plan { size: 6, arity: 2, seed: Some(1), agreements: 1000, first_stayer: 6, crashes, ..Plan::default() };
    assert_eq!(run_soundly(plan).survivors().count(), 4);
}

/// Prints the table in docs/fault-tolerance.md.
#[test]
fn costs_are_logarithmic() {
    for size in [8, 64, 512, 4096_usize] {
        let base = Plan { size, arity: 8, ..Plan::default() };
        let (doublings, levels) = (size.ilog2() as usize, size.ilog(8) as usize);
        let cases = [
            (Plan { agreements: 1, ..base.clone() }, 2 * levels, 9),
            (Plan { agreements: 1, crashes: vec![(0, 2)], ..base.clone() }, 2 * levels + 3, 24),
            (Plan { revoker: Some(0), ..base.clone() }, doublings, doublings),
            (Plan { has_single_witness: true, crashes: vec![(0, 0)], ..base }, doublings + 1, doublings),
        ];
        let cells = cases.map(|(plan, most_rounds, most_sent)| {
            let world = run_soundly(plan);
            let sent = || world.processes.iter().map(|process| process.sent);
            let (rounds, busiest) = (world.last_news, sent().max().unwrap());
            assert!(rounds <= most_rounds && busiest <= most_sent, "{rounds}, {busiest}: {:?}", world.plan);
            format!("{rounds} / {} / {busiest}", sent().sum::<usize>())
        });
        println!("| {size} | {} |", cells.join(" | "));
    }
}

fn body_of(delivery: &mut Delivery) -> Option<&mut Body> {
    match &mut delivery.message {
        Message::Group { body, .. } => Some(body),
        Message::Notice(_) => None,
    }
}

/// A bug is planted by changing messages into what nodes with that bug would have sent or accepted.
#[track_caller]
fn is_caught_as(symptom: &str, bug: Bug) {
    let mut plans = (0..20_000).map(|seed| random_plan(seed, 8));
    assert!(plans.any(|plan| check(&World::run(plan, bug)) == Err(symptom)), "no run showed that {symptom}");
}

#[test]
fn a_planted_bug_of_not_asking_adopted_children_is_caught() {
    is_caught_as("an agreement never ended", |mut it| {
        (!matches!(body_of(&mut it), Some(Body::Ask { .. }))).then_some(it)
    });
}

#[test]
fn a_planted_bug_of_forgetting_the_decision_when_freed_is_caught() {
    is_caught_as("survivors disagree", |mut it| {
        if let (true, Some(body @ Body::Decision { .. })) = (it.had_sender_left, body_of(&mut it)) {
            *body = Body::Gone;
        }
        Some(it)
    });
}

#[test]
fn a_planted_bug_of_believing_the_dead_is_caught() {
    is_caught_as("survivors disagree", |mut it| {
        if it.is_sender_known_dead && matches!(body_of(&mut it), Some(Body::Decision { .. })) {
            it.from = it.to;
        }
        Some(it)
    });
}

#[test]
fn a_planted_bug_of_not_passing_deaths_up_the_tree_is_caught() {
    is_caught_as("a member was left out in silence", |mut it| {
        if let Some(Body::Vote { ballot, .. }) = body_of(&mut it) {
            ballot.failed.clear();
        }
        Some(it)
    });
}

#[test]
fn a_planted_bug_of_not_passing_revokes_on_when_freed_is_caught() {
    is_caught_as("a revoke missed a member", |mut it| {
        (!it.had_sender_left || body_of(&mut it) != Some(&mut Body::Revoke)).then_some(it)
    });
}

#[test]
fn a_planted_bug_of_spreading_deaths_only_to_higher_ranks_is_caught() {
    is_caught_as("a death was not reported exactly once", |it| {
        (it.to > it.from || !matches!(it.message, Message::Notice(_))).then_some(it)
    });
}

#[test]
fn bytes_that_are_no_message_are_refused() {
    let ballot = keel_ft::Ballot { failed: [3].into(), entries: [(1, vec![7, 8])].into(), ..Default::default() };
    let bytes = Message::Group { to: 1, from: 2, body: Body::Vote { number: 3, ballot } }.encode();
    assert!((0..bytes.len()).all(|len| Message::decode(&bytes[..len]).is_none()));
    assert_eq!(Message::decode(&[&bytes[..], &[0]].concat()), None);
    assert_eq!(Message::decode(&[0xff; 64]), None);
}
