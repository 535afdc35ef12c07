//! Collective communication.
//!
//! Each operation has one function, which checks the arguments that are significant at this rank and turns them into a
//! [`Collective`]. That value borrows nothing from the call, and [`collective!`] runs it in each of the call's forms. A
//! call that is refused takes no round, so the program can repeat it with better arguments.

mod arguments;
mod movement;
mod reductions;

use crate::frame::*;
use keel_coll::{Collective, Exchanges};
use keel_pml::Request;
use std::pin::pin;

/// Exports the forms of a collective. Their parameters are the function's after `team`, and then the communicator.
macro_rules! collective {
    (
        #[blocking($($blocking:ident),+)]
        #[nonblocking($($nonblocking:ident),+)]
        fn $check:ident $(<$($width:ident: $bound:ident),+>)? ($team:ident: &Team $(, $name:ident: $type:ty)* $(,)?)
            -> $result:ty $body:block
    ) => {
        #[inline]
        fn $check $(<$($width: $bound),+>)? ($team: &Team $(, $name: $type)*) -> $result $body

        mod $check {
            use super::*;

            #[export($($blocking),+)]
            fn blocking $(<$($width: $bound),+>)? ($($name: $type,)* comm: &Comm) -> Result<()> {
                $crate::collectives::run(comm, &$check(comm.team() $(, $name)*)?)
            }

            #[export($($nonblocking),+)]
            fn nonblocking $(<$($width: $bound),+>)? (
                $($name: $type,)* comm: &Comm, request: Out<keel_pml::Request>
            ) -> Result<()> {
                request.set($crate::collectives::start(comm, $check(comm.team() $(, $name)*)?));
                Ok(())
            }
        }
    };
}
use collective;

#[inline(always)]
fn run(comm: &Comm, collective: &(impl Collective + Exchanges)) -> Result<()> {
    comm.team().count(collective);
    // Pinned here, the future is built in place and never copied.
    comm.channel().pml().block_on(pin!(comm.team().begin().run(collective)))
}

fn start(comm: &Comm, collective: impl Collective + Exchanges + 'static) -> Request {
    comm.team().count(&collective);
    let owned = comm.team().begin_owned();
    comm.channel().pml().spawn(comm.channel(), async move { owned.round().run(&collective).await })
}
